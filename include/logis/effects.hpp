// What a column does to the probability, averaged over a table's rows within each draw.
#pragma once

#include <utility>

#include "logis/predictor.hpp"

namespace logis {

enum class EffectScale { difference, ratio, odds_ratio };

/// Columns, each with some values as text.
using Settings = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// With none of `of`, `at`, `between` and `mean`, it is every column of the model but groupings and offsets.
struct EffectOptions {
  /// Each level against the reference, for a category or a column of two values; otherwise the slope.
  std::vector<std::string> of{};
  /// The probability with a column set to each of some values. As a ratio, each is set against the first.
  Settings at{};
  Settings between{};  ///< Each later value against the first.
  bool mean = false;   ///< The probability of the rows as they are.
  std::vector<std::string> by{};
  std::string weights{};  ///< If empty, the model's trials and weights, where the table has them.
  EffectScale scale = EffectScale::difference;
  double interval = kUsualInterval;

  /// Takes a flag of `logis effects`, without its dashes. A list takes one item a call, and "at" or "between" one
  /// COLUMN=VALUE.
  LOGIS_API void set(std::string_view name, std::string_view value);
};

struct Effect {
  std::vector<std::string> group;  ///< A label for each column of `by`.
  std::string column;
  std::string contrast;  ///< The level, the value, "slope" or "mean".
  double mean = 0;
  double sd = 0;
  double lower = 0;
  double upper = 0;
  double p_positive = 0;  ///< For a ratio, the probability that it exceeds one.
};

/// Takes a table in any number of batches. Its memory does not grow with the rows.
class LOGIS_API Effects {
 public:
  /// Of `rows`, only the treatment of missing cells, letter case and new levels applies.
  Effects(Model model, EffectOptions options, const Compute& compute = {}, PredictOptions rows = {},
          std::size_t expected_rows = 0);
  ~Effects();
  Effects(Effects&&) noexcept;
  Effects& operator=(Effects&&) noexcept;

  std::vector<ColumnNeed> column_needs(const std::vector<std::string>& names) const;

  /// Returns the rows that were left out.
  std::vector<RowNotice> add(const Table& table);

  /// By group, then by column. Empty until a row has been added.
  std::vector<Effect> results() const;

  /// Which values lie beyond the fit's, and why columns that were not asked for by name have no result.
  std::vector<Notice> notices() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace logis
