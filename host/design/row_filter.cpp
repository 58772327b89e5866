#include "host/design/row_filter.hpp"

#include <algorithm>

#include "host/base/messages.hpp"
#include "host/design/outcome.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

void keep_rows(Table& table, const std::vector<size_t>& kept, int threads) {
  const auto compact = [&](auto& cells) {
    if (cells.empty()) return;
    for (size_t r = 0; r < kept.size(); ++r) cells[r] = cells[kept[r]];
    cells.resize(kept.size());
  };
  kernels::parallel_for(threads, table.columns.size(), [&](size_t j) {
    compact(table.columns[j].numbers);
    compact(table.columns[j].codes);
  });
  table.rows = kept.size();
}

DroppedRows drop_rows(Table& table, const RowFilter& filter, std::vector<size_t>& kept, int threads) {
  const auto column = columns_of(table);
  const Outcome& outcome = filter.outcome;
  std::vector<bool> drop(table.rows);
  const auto mark = [&](std::span<const double> values, const auto& is_unusable) {
    size_t count = 0;
    for (size_t r = 0; r < values.size(); ++r) {
      if (!is_unusable(values[r], table.first_row + r + 1)) continue;
      drop[r] = true;
      ++count;
    }
    return count;
  };
  DroppedRows dropped;
  for (const std::string& name : filter.required) {
    const bool is_labelled = name == outcome.column && outcome.trials.empty();
    std::vector<double> coded;
    if (is_labelled) {
      coded = code_outcome(column(name), outcome, table.spelling);
    } else {
      for (const std::int32_t code : column(name).codes) coded.push_back(code < 0 ? NAN : 0);
    }
    dropped.missing.push_back(mark(coded.empty() ? column(name).numbers : coded, [&](double value, size_t row) {
      if (std::isnan(value) && filter.refuse_missing)
        refuse("column {} is missing in row {}, and {} is error", quote(name), row, option("missing"));
      return std::isnan(value);
    }));
  }
  dropped.with_missing = static_cast<size_t>(std::count(drop.begin(), drop.end(), true));
  for (size_t k = 0; k < 2; ++k) {
    const std::string& name = k == 0 ? outcome.trials : outcome.weights;
    if (name.empty()) continue;
    dropped.zero.at(k) = mark(column(name).numbers, [&](double value, size_t row) {
      if (value < 0 || std::isinf(value))
        refuse("column {} is {} in row {}, but it must be a count", quote(name), value, row);
      if (value == 0 && k == 0 && column(outcome.column).numbers[row - 1 - table.first_row] > 0)
        refuse("row {} has successes but no trials", row);
      return value == 0;
    });
  }

  dropped.total = static_cast<size_t>(std::count(drop.begin(), drop.end(), true));
  if (dropped.total == 0) return dropped;
  for (size_t r = 0; r < table.rows; ++r) {
    if (!drop[r]) kept.push_back(r);
  }
  keep_rows(table, kept, threads_for(table, threads));
  return dropped;
}

}  // namespace

void DroppedRows::merge(const DroppedRows& later) {
  missing.resize(std::max(missing.size(), later.missing.size()));
  for (size_t k = 0; k < later.missing.size(); ++k) missing[k] += later.missing[k];
  for (size_t k = 0; k < zero.size(); ++k) zero.at(k) += later.zero.at(k);
  with_missing += later.with_missing;
  total += later.total;
}

DroppedRows filter_rows(Table& table, const RowFilter& filter, std::vector<size_t>& kept, int threads) {
  const auto column = columns_of(table);
  const Outcome& outcome = filter.outcome;
  for (const auto& [name, reading] : filter.conversions) {
    if (Column& own = column(name); own.type == ColumnType::text)
      own = {name, reading.type, read_text(own, reading, table.spelling)};
  }
  for (const auto& [name, keeps_na] : filter.categories) clear_missing_levels(column(name), table.spelling, keeps_na);

  const RowCells cells{table.rows,
                       [&](const std::string& name) { return std::span<const double>(column(name).numbers); },
                       [&](const std::string& name) { return as_text(column(name)); }};
  for (const DerivedColumn& derived : outcome.derived) {
    if (derived.expression.size() == 1 && derived.expression[0].kind == Operation::column) continue;
    Column computed{derived.name, outcome.trials.empty() ? ColumnType::boolean : ColumnType::number,
                    evaluate(derived.expression, cells)};
    table.columns.push_back(std::move(computed));
  }
  return drop_rows(table, filter, kept, threads);
}

}  // namespace logis::host
