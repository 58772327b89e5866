#include "host/posterior/loo.hpp"

#include "host/inference/weights.hpp"
#include "host/machine.hpp"
#include "host/posterior/draw_set.hpp"

namespace logis::host {

SumWithError sum_over_rows(const Vector& values, std::span<const double> weights) {
  const Vector frequencies = weights.empty() ? Vector::Ones(values.size()) : to_vector(weights);
  const double count = frequencies.sum();
  const double sum = frequencies.dot(values);
  const double squares = frequencies.dot((values.array() - sum / count).square().matrix());
  return {sum, std::sqrt(squares * count / std::max(count - 1, count / 2))};
}

Loo leave_each_out(kernels::Backend& backend, const kernels::Rows& rows, const Sample& sample, RowNumbers numbers,
                   const Compute& compute) {
  constexpr size_t kRowsInReport = 16384;
  const std::unique_ptr<kernels::Scorer> scorer = make_scorer(backend, sample, compute);
  Loo loo{.pareto_k_limit = pareto_k_limit(to_size(sample.count()))};
  for (size_t first = 0; first < rows.count; first += kRowsInReport) {
    report(compute, "leaving each row out", static_cast<double>(first) / static_cast<double>(rows.count));
    const kernels::Rows part = rows.slice(first, std::min(kRowsInReport, rows.count - first));
    std::vector<kernels::LeftOut> left_out(part.count);
    std::vector<kernels::Observation> observations(part.count);
    std::vector<double> unused(part.count);
    scorer->leave_one_out(part, left_out.data());
    if (rows.outcome.weights.values != nullptr) backend.fetch(part.select({0}), unused.data(), observations.data());
    for (size_t r = 0; r < part.count; ++r) {
      const double weight = rows.outcome.weights.values != nullptr ? observations[r].weight : 1;
      if (rows.outcome.weights.values != nullptr) loo.weights.push_back(weight);
      loo.pointwise.push_back(left_out[r].elpd);
      loo.pareto_k.push_back(left_out[r].pareto_k);
      loo.effective_parameters += weight * (left_out[r].log_predictive_density - left_out[r].elpd);
      if (weight > 0 && !(left_out[r].pareto_k < loo.pareto_k_limit)) loo.high_k_rows.push_back(numbers(first + r));
    }
  }
  return loo;
}

Loo cross_validate(RowSource& rows, kernels::Backend& backend, const Sample& sample) {
  Loo loo = rows.leave_each_out(backend, sample);
  loo.pareto_k_limit = pareto_k_limit(to_size(sample.count()));
  const SumWithError total = sum_over_rows(to_vector(loo.pointwise), loo.weights);
  loo.elpd = total.sum;
  loo.se = total.se;
  return loo;
}

}  // namespace logis::host
