// A table, wherever it is, and the two passes over it from which an encoding is learnt: the first counts cells, to find
// each column's type; the second summarises the typed values. What they find in parts merges into that of the whole.
#pragma once

#include "host/design/levels.hpp"
#include "host/design/outcome.hpp"
#include "host/design/row_filter.hpp"

namespace logis::host {

template <class T>
void append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

struct TableCellCounts {
  size_t rows = 0;
  LabelSet labels{};
  std::vector<CellCounts> columns{};
  Spelling spelling{};

  void merge(const TableCellCounts& later);
};

struct CountCells {
  using Result = TableCellCounts;

  std::string labelled{};  ///< The outcome, unless it counts successes.
  std::vector<std::string> columns{};
  std::vector<bool> count_whole_numbers{};
};

/// Of a column's numbers, with each row counted once.
struct NumberSpread {
  double count = 0;
  double mean = 0;
  double squares = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  bool has_inner_value = false;

  static NumberSpread of(std::span<const double> values);
  void merge(const NumberSpread& later);
  NumberRange range() const { return {min, max, std::sqrt(squares / std::max(count, 1.0)), has_inner_value}; }
};

struct ColumnValues {
  LevelCounts counts{};
  CellCounts cells{};
  double weight = 0;
  double mean = 0;
  NumberSpread spread{};
};

/// What shows whether one row of trials is the total of the others.
struct TrialTotals {
  double successes = 0;
  double trials = 0;
  size_t largest_row = 0;  ///< The one with the most trials.
  double its_successes = 0;
  double its_trials = 0;

  void merge(const TrialTotals& later);
};

/// Of the rows that a filter leaves.
struct ValueSummary {
  size_t rows = 0;
  DroppedRows dropped{};
  LabelSet labels{};
  std::vector<ColumnValues> columns{};
  std::vector<std::vector<double>> sample{};
  std::vector<double> sample_frequencies{};
  std::vector<size_t> sample_rows{};
  TrialTotals totals{};
  std::vector<std::vector<std::string>> group_levels{};
  std::array<double, 2> weight_sums{};  ///< Over the trials: of survey weights, and of their squares.

  void merge(const ValueSummary& later);
};

struct SummariseValues {
  using Result = ValueSummary;
  enum What : std::uint8_t { nothing, levels, variety, variety_and_mean };

  std::vector<std::pair<std::string, What>> columns{};
  std::vector<std::string> sampled{};  ///< The columns that feature maps and the centres of products are learnt from.
  size_t sample_step = 1;              ///< They see the rows whose original index is a multiple of this.
  std::vector<std::vector<std::string>> groupings{};  ///< The columns of each varying term's.
  double weight_scale = 1;
};

class TableSource {
 public:
  virtual ~TableSource() = default;

  virtual std::vector<std::string> names() const = 0;
  virtual TableCellCounts count_cells(const CountCells& request) = 0;

  /// From here on, the table has only the rows that the filter leaves.
  virtual void filter(const RowFilter& filter) = 0;
  virtual ValueSummary summarise_values(const SummariseValues& request) = 0;
};

/// The passes over a table in memory. With `mergeable`, the counts keep what merging distinct values needs.
TableCellCounts count_cells(const Table& table, const CountCells& request, bool mergeable, int threads);
ValueSummary summarise_values(const Table& filtered, const RowFilter& filter, DroppedRows dropped, RowNumbers numbers,
                              const SummariseValues& request, int threads);

}  // namespace logis::host
