#include "host/rows/checks.hpp"

#include "host/base/messages.hpp"

namespace logis::host {
namespace {

constexpr double kLargestCell = 1e140;  // so that sums of squares are finite

}  // namespace

void require_sound_rows(const kernels::ColumnStatistics& statistics, kernels::Backend& backend,
                        const kernels::Rows& rows, const Encoding& encoding, RowNumbers numbers) {
  const Outcome& names = encoding.outcome;
  if (const size_t r = statistics.outcome.first_invalid_row; r != kernels::OutcomeSums::kNone) {
    double unused = 0;
    kernels::Observation row{};
    backend.fetch(rows.select({0}).slice(r, 1), &unused, &row);
    const auto require = [&](bool holds, const std::string& name, double value, std::string_view rule) {
      if (!holds) refuse("in row {}, {} is {}, but it must be {}", numbers(r), quote(name), value, rule);
    };
    require(kernels::OutcomeSums::is_count(row.trials), names.trials, row.trials, "a whole number of trials");
    require(kernels::OutcomeSums::is_count(row.successes) && row.successes <= row.trials, names.column, row.successes,
            names.trials.empty() ? "0 or 1" : fmt::format("a whole number of successes from 0 to {}", row.trials));
    require(std::fabs(row.offset) < kernels::kLargestOffset, names.offset, row.offset, "a finite offset");
    require(false, names.weights, row.weight, fmt::format("a weight from 0 to {:g}", kernels::kLargestCount));
  }

  for (size_t j = 0; j < statistics.columns.size(); ++j) {
    const kernels::ColumnSums& column = statistics.columns[j];
    if (std::isfinite(column.squares) && column.max < kLargestCell && column.min > -kLargestCell) continue;
    std::vector<double> cells(rows.count);
    std::vector<kernels::Observation> unused(rows.count);
    backend.fetch(rows.select({j}), cells.data(), unused.data());
    size_t r = 0;
    while (r + 1 < cells.size() && std::fabs(cells[r]) < kLargestCell) ++r;
    refuse("in row {}, {} is {}, but it must be a number under {:g} in size", numbers(r),
           quote(encoding.design_names()[j]), std::isnan(cells[r]) ? "NaN" : fmt::format("{}", cells[r]), kLargestCell);
  }
}

}  // namespace logis::host
