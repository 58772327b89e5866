// What a user should be told about a result. A message may name options, which each interface spells in its own way.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "logis/export.h"

namespace logis {

enum class Wording {
  flags,       ///< --missing indicator
  parameters,  ///< `missing="indicator"`
};

/// The text of a message in which the library has marked the options.
LOGIS_API std::string worded(std::string_view marked, Wording wording);

enum class NoticeCode {
  other,  ///< From a model file that is too old or too new to say.
  rows_left_out,
  columns_left_out,
  levels_merged,
  levels_pooled,
  wild_cells,
  fractional_weights,
  more_coefficients_than_rows,
  dependent_columns,
  separation,
  no_moments,
  singular_curvature,
  mode_not_found,
  kernel_unavailable,
  loo_optimistic,
  cpu_took_over,
  rows_not_scored,
  rows_imputed,
  unseen_levels,
  unseen_features,
  scale_from_prior,
  weights_not_used,
  extrapolated,
  unreliable,
};

/// The enumerator's own name.
LOGIS_API std::string_view name_of(NoticeCode code);

struct LOGIS_API Notice {
  NoticeCode code = NoticeCode::other;
  std::string marked;  ///< Read it through `text`.

  std::string text(Wording wording = Wording::flags) const { return worded(marked, wording); }

  /// The option concerned, as `NamedOptions` knows it; empty if there is none.
  std::string option() const;

  operator std::string() const { return text(); }  // NOLINT(google-explicit-constructor): it stands for its text
  bool operator==(const Notice&) const = default;
};

/// Rows of one table that got no score, or an imputed one, for one cause.
struct RowNotice {
  Notice cause;  ///< Its text follows a count of rows.
  std::size_t rows = 0;
  std::vector<std::string> examples{};  ///< The first few levels or features concerned.
  static constexpr std::size_t kMostExamples = 6;

  /// Such as "2 rows got no score: ...".
  LOGIS_API std::string text(Wording wording = Wording::flags) const;
};

/// Adds up the notices of batches, cause by cause.
LOGIS_API void merge(std::vector<RowNotice>& notices, const std::vector<RowNotice>& more);

}  // namespace logis
