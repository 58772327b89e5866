// A table's rows as the columns of a model. Plain numeric columns are borrowed; the rest are computed and owned.
#pragma once

#include <deque>

#include "host/design/feature_maps.hpp"
#include "host/design/groupings.hpp"
#include "host/design/roles.hpp"
#include "kernels/rows.hpp"
#include "logis/notice.hpp"

namespace logis::host {

struct DesignRules {
  bool is_filtered = false;  ///< The table's text has already been turned into values.
  /// At a row that cannot be scored. Otherwise it gets a NaN offset, and a notice counts it.
  bool refuses = false;
  bool defers_unseen_levels = false;  ///< To `rows_with_unseen_levels`; otherwise such a row cannot be scored.
  LetterCase letter_case = LetterCase::automatic;
  std::span<const std::string> new_levels{};  ///< The groupings whose every level counts as new.
};

inline constexpr DesignRules kFittingRules{.is_filtered = true, .refuses = true};

class Design {
 public:
  /// Borrows the table and the encoding.
  Design(const Table& table, const Encoding& encoding, DesignRules rules, RowNumbers numbers);
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  /// A basis's inputs, after their expressions.
  Inputs inputs(const Basis& basis);

  /// As the model's variables have them.
  RowCells cells();

  /// The features and the offsets. Call it once, and after any map has been learnt.
  kernels::Rows features();

  /// One factor's part of a term's products. Call it after `features`.
  std::vector<kernels::ColumnBlock> columns_of(const Factor& factor);

  /// What multiplies each varying effect, grouping by grouping. Call it after `features`.
  const kernels::Rows& effect_columns() const { return effect_columns_; }

  /// A notice counts the rows of new levels.
  GroupIndex levels_of(const Grouping& grouping);

  /// For a fit: the columns of `Encoding::design_names`, and the outcome.
  kernels::Rows rows();

  /// Throws if the outcome or its trials are absent. Missing and unknown labels are NaN.
  void add_outcome(kernels::OutcomeColumns& columns);

  /// Whether the table has read such a column, or all that it is computed from.
  bool has(const std::string& name) const;

  /// Any column, as finite numbers or NaN.
  std::span<const double> numbers(const std::string& name, ColumnType type = ColumnType::number);

  /// Any column as text. A category of the model has the model's spellings.
  Column labels(const std::string& name) const;

  /// The rows that can be scored but for unseen levels, by the variables that have those. Call it after `features`.
  std::map<std::vector<size_t>, std::vector<size_t>> rows_with_unseen_levels() const;

  /// Some rows of the model's columns, with their text read as it was here. Call it after `features`.
  Table filtered_rows(std::span<const size_t> rows);

  /// Treats the rows at which `holds` is true as unscorable.
  template <class Predicate>
  void exclude(const Predicate& holds, const std::string& cause, std::vector<std::string> examples = {}) {
    size_t rows = 0;
    for (size_t r = 0; r < table_.rows; ++r) {
      if (!holds(r)) continue;
      mark_unscorable(r, cause);
      ++rows;
    }
    if (rows > 0)
      notices_.push_back({{NoticeCode::rows_not_scored, "got no score: " + cause}, rows, std::move(examples)});
  }

  /// Adds a notice about all the rows.
  void tell(Notice cause) { notices_.push_back({std::move(cause), table_.rows}); }

  size_t row_count() const { return table_.rows; }
  const DesignRules& rules() const { return rules_; }
  bool is_blank(size_t row) const { return !blank_.empty() && blank_[row]; }
  const std::vector<RowNotice>& notices() const { return notices_; }

  /// What the columns that it owns take for each row.
  static double bytes_per_row(const Encoding& encoding);

 private:
  struct Values {
    std::span<const double> numbers{};   ///< With missing cells imputed, if the encoding does that.
    std::span<const double> original{};  ///< With NaN for them.
    std::vector<std::int32_t> levels{};
  };

  const Column& column(const std::string& name) const { return require_read(table_.columns[index_(name)]); }
  const Values& values_of(size_t variable);
  const DerivedColumn* derived(const std::string& name) const;
  std::vector<std::int32_t> intervals_of(const Basis& basis);
  std::span<const double> offsets();
  std::optional<Column> spelt(const std::string& name);
  void read_levels(const Variable& variable, bool defers_unseen, Values& values);
  void read_numbers(const Variable& variable, Values& values);
  void mark_unscorable(size_t row, const std::string& cause);
  void add_columns(bool intercept, const std::vector<Term>& terms, kernels::Rows& rows);
  kernels::ColumnBlock multiply(const kernels::ColumnBlock& a, const kernels::ColumnBlock& b);

  const Table& table_;
  const Encoding& encoding_;
  DesignRules rules_;
  Spelling spelling_;
  RowNumbers row_numbers_;
  ColumnIndex index_;
  std::vector<std::optional<Values>> values_;
  std::map<std::string, std::span<const double>> numbers_;  ///< By column.
  std::map<const Input*, std::span<const double>> computed_;
  std::map<std::pair<size_t, double>, std::vector<double>> shifted_;  ///< Centred numbers, and negated booleans.
  std::deque<std::vector<double>> owned_numbers_;
  std::deque<std::vector<std::uint8_t>> owned_flags_;
  kernels::Rows effect_columns_;
  std::vector<bool> blank_;
  std::vector<size_t> with_unseen_levels_;
  std::vector<RowNotice> notices_;
};

}  // namespace logis::host
