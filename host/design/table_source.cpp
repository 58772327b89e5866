#include "host/design/table_source.hpp"

#include <algorithm>
#include <numeric>

#include "host/base/messages.hpp"
#include "host/design/groupings.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

ColumnValues summarise_column(const Column& column, SummariseValues::What what, std::span<const double> frequencies,
                              RowNumbers numbers) {
  if (what == SummariseValues::levels) return {count_levels(column, frequencies)};
  ColumnValues found{{}, count_cells(column, {}, 0)};
  found.spread = NumberSpread::of(column.numbers);
  if (what == SummariseValues::variety) return found;
  require_finite(column.numbers, column.name, numbers);
  for (size_t r = 0; r < frequencies.size(); ++r) {
    if (std::isnan(column.numbers[r])) continue;
    found.weight += frequencies[r];
    found.mean += (column.numbers[r] - found.mean) * (frequencies[r] / found.weight);
  }
  return found;
}

}  // namespace

NumberSpread NumberSpread::of(std::span<const double> values) {
  const auto first = std::ranges::find_if(values, [](double value) { return std::isfinite(value); });
  if (first == values.end()) return {};
  const double origin = *first;
  double count = 0;
  double sum = 0;
  double squares = 0;
  double low = origin;
  double high = origin;
#pragma omp simd reduction(+ : count, sum, squares) reduction(min : low) reduction(max : high)
  for (size_t r = 0; r < values.size(); ++r) {  // NOLINT(modernize-loop-convert): for OpenMP
    const bool is_number = std::fabs(values[r]) < HUGE_VAL;
    const double value = is_number ? values[r] : origin;
    count += is_number ? 1 : 0;
    sum += value - origin;
    squares += (value - origin) * (value - origin);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return {count,
          origin + sum / count,
          std::max(squares - sum * sum / count, 0.0),
          low,
          high,
          std::ranges::any_of(values, [=](double value) { return value > low && value < high; })};
}

void NumberSpread::merge(const NumberSpread& later) {
  if (later.count == 0) return;
  const std::array ends{min, max, later.min, later.max};
  const double gap = later.mean - mean;
  squares += later.squares + gap * gap * count * later.count / (count + later.count);
  mean += gap * later.count / (count + later.count);
  count += later.count;
  min = std::min(min, later.min);
  max = std::max(max, later.max);
  has_inner_value |=
      later.has_inner_value || std::ranges::any_of(ends, [&](double end) { return end > min && end < max; });
}

void TableCellCounts::merge(const TableCellCounts& later) {
  if (later.rows > 0) {
    const bool is_comma_separated = later.spelling.is_comma_separated && (rows == 0 || spelling.is_comma_separated);
    (spelling = later.spelling).is_comma_separated = is_comma_separated;
  }
  rows += later.rows;
  labels.merge(later.labels);
  columns.resize(std::max(columns.size(), later.columns.size()));
  for (size_t k = 0; k < later.columns.size(); ++k) columns[k].merge(later.columns[k]);
}

TableCellCounts count_cells(const Table& table, const CountCells& request, bool mergeable, int threads) {
  require_shape(table);
  const auto column = columns_of(table);
  TableCellCounts found{table.rows, {}, std::vector<CellCounts>(request.columns.size()), table.spelling};
  if (!request.labelled.empty()) found.labels = labels_of(column(request.labelled), table.spelling, table.first_row);
  kernels::parallel_for(threads_for(table, threads), found.columns.size(), [&](size_t k) {
    found.columns[k] = count_cells(column(request.columns[k]), table.spelling, table.first_row,
                                   request.count_whole_numbers[k], mergeable);
  });
  return found;
}

void TrialTotals::merge(const TrialTotals& later) {
  const TrialTotals& larger = later.its_trials > its_trials ? later : *this;
  *this = {successes + later.successes, trials + later.trials, larger.largest_row, larger.its_successes,
           larger.its_trials};
}

void ValueSummary::merge(const ValueSummary& later) {
  rows += later.rows;
  dropped.merge(later.dropped);
  labels.merge(later.labels);
  columns.resize(std::max(columns.size(), later.columns.size()));
  for (size_t k = 0; k < later.columns.size(); ++k) {
    ColumnValues& whole = columns[k];
    const ColumnValues& part = later.columns[k];
    whole.counts.merge(part.counts);
    whole.cells.merge(part.cells);
    whole.spread.merge(part.spread);
    whole.weight += part.weight;
    if (part.weight > 0) whole.mean += (part.mean - whole.mean) * (part.weight / whole.weight);
  }
  sample.resize(std::max(sample.size(), later.sample.size()));
  for (size_t k = 0; k < later.sample.size(); ++k) append(sample[k], later.sample[k]);
  append(sample_frequencies, later.sample_frequencies);
  append(sample_rows, later.sample_rows);
  totals.merge(later.totals);
  std::ranges::transform(weight_sums, later.weight_sums, weight_sums.begin(), std::plus());
  group_levels.resize(std::max(group_levels.size(), later.group_levels.size()));
  for (size_t k = 0; k < later.group_levels.size(); ++k) merge_levels(group_levels[k], later.group_levels[k]);
}

ValueSummary summarise_values(const Table& filtered, const RowFilter& filter, DroppedRows dropped, RowNumbers numbers,
                              const SummariseValues& request, int threads) {
  const auto column = columns_of(filtered);
  const Outcome& outcome = filter.outcome;
  std::vector<double> frequencies(filtered.rows, request.weight_scale);
  for (const std::string& name : {outcome.trials, outcome.weights}) {
    if (!name.empty())
      std::ranges::transform(frequencies, column(name).numbers, frequencies.begin(), std::multiplies());
  }

  ValueSummary summary{filtered.rows, std::move(dropped), {}, std::vector<ColumnValues>(request.columns.size())};
  if (outcome.has_survey_weights) {
    const std::vector<double>& weights = column(outcome.weights).numbers;
    summary.weight_sums = {std::accumulate(frequencies.begin(), frequencies.end(), 0.0),
                           std::inner_product(frequencies.begin(), frequencies.end(), weights.begin(), 0.0)};
  }
  if (outcome.trials.empty()) summary.labels = labels_of(column(outcome.column), filtered.spelling, 0);
  if (!outcome.trials.empty()) {
    const std::vector<double>& successes = column(outcome.column).numbers;
    const std::vector<double>& trials = column(outcome.trials).numbers;
    for (size_t r = 0; r < filtered.rows; ++r)
      summary.totals.merge({successes[r], trials[r], numbers(r), successes[r], trials[r]});
  }
  kernels::parallel_for(threads_for(filtered, threads), request.columns.size(), [&](size_t k) {
    const auto& [name, what] = request.columns[k];
    if (what != SummariseValues::nothing)
      summary.columns[k] = summarise_column(column(name), what, frequencies, numbers);
  });

  summary.group_levels.resize(request.groupings.size());
  kernels::parallel_for(threads_for(filtered, threads), request.groupings.size(), [&](size_t k) {
    std::vector<Column> texts;
    for (const std::string& name : request.groupings[k]) texts.push_back(as_text(column(name)));
    merge_levels(summary.group_levels[k], label_rows(texts).labels);
  });

  std::vector<size_t> chosen;
  for (size_t r = 0; r < filtered.rows && !request.sampled.empty(); ++r) {
    if ((numbers(r) - 1) % request.sample_step != 0) continue;
    chosen.push_back(r);
    summary.sample_rows.push_back(numbers(r) - 1);
    summary.sample_frequencies.push_back(frequencies[r]);
  }
  for (const std::string& name : request.sampled) {
    const std::vector<double>& values = column(name).numbers;
    std::vector<double>& sample = summary.sample.emplace_back();
    for (const size_t r : chosen) sample.push_back(values[r]);
  }
  return summary;
}

}  // namespace logis::host
