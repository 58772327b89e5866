// What a fit refuses: options that no data could make right, and cells that no options could.
#include "host/model/checks.hpp"

#include <set>

#include "host/machine.hpp"
#include "host/messages.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

constexpr double kMostDraws = 1e9;
constexpr double kLargestCell = 1e140;  // so that sums of squares are finite

void require_within(double value, double low, double high, std::string_view flag) {
  if (!(value >= low && value <= high)) host::refuse("{} must be from {:g} to {:g}, not {}", flag, low, high, value);
}

}  // namespace

void validate(const FitOptions& options) {
  host::validate(options.compute);
  const Prior& prior = options.prior;
  require_within(prior.scale, 1e-12, 1e12, "--prior-scale");
  require_within(prior.intercept_scale, 1e-12, 1e12, "--intercept-scale");
  require_within(prior.df, 1, 1e6, "--prior-df");
  std::set<std::string_view> seen;
  for (const CoefficientPrior& named : prior.coefficients) {
    require_within(named.location, -1e30, 1e30, "the location in --coefficient-prior");
    require_within(named.scale, 1e-30, 1e30, "the scale in --coefficient-prior");
    if (!seen.insert(named.name).second) host::refuse("--coefficient-prior names {} twice", host::quote(named.name));
  }
  if (options.df) require_within(*options.df, 1, 1e8, "--df");
  require_within(options.ess, 1, kMostDraws, "--ess");
  if (options.draws) require_within(static_cast<double>(*options.draws), 1, kMostDraws, "--draws");
  if (options.loo && options.method == Method::laplace)
    host::refuse("--loo needs draws from the posterior, so it cannot be combined with --method laplace");
  if (options.compute.device != "auto") host::choose_device(options.compute, {});
}

namespace host {

void require_sound_rows(const kernels::Survey& survey, kernels::Backend& backend, const kernels::Rows& rows,
                        const Encoding& encoding, RowNumbers numbers) {
  const Outcome& names = encoding.outcome;
  if (const size_t r = survey.outcome.first_invalid_row; r != kernels::OutcomeSums::kNone) {
    double unused = 0;
    kernels::Observation row{};
    backend.fetch(rows.select({0}).slice(r, 1), &unused, &row);
    const auto require = [&](bool holds, const std::string& name, double value, std::string_view rule) {
      if (!holds) refuse("in row {}, {} is {}, but it must be {}", numbers(r), quote(name), value, rule);
    };
    require(kernels::OutcomeSums::is_count(row.trials), names.trials, row.trials, "a whole number of trials");
    require(kernels::OutcomeSums::is_count(row.successes) && row.successes <= row.trials, names.column, row.successes,
            names.trials.empty() ? "0 or 1" : fmt::format("a whole number of successes from 0 to {}", row.trials));
    require(std::fabs(row.offset) < 1e30, names.offset, row.offset, "a finite offset");
    require(false, names.weights, row.weight, "a weight from 0 to 9e15");
  }

  for (size_t j = 0; j < survey.columns.size(); ++j) {
    const kernels::ColumnSums& column = survey.columns[j];
    if (std::isfinite(column.squares) && column.max < kLargestCell && column.min > -kLargestCell) continue;
    std::vector<double> cells(rows.count);
    std::vector<kernels::Observation> unused(rows.count);
    backend.fetch(rows.select({j}), cells.data(), unused.data());
    size_t r = 0;
    while (r + 1 < cells.size() && std::fabs(cells[r]) < kLargestCell) ++r;
    refuse("in row {}, {} is {}, but it must be a number under {:g} in size", numbers(r),
           quote(encoding.coefficient_names()[j]), std::isnan(cells[r]) ? "NaN" : fmt::format("{}", cells[r]),
           kLargestCell);
  }
}

}  // namespace host
}  // namespace logis
