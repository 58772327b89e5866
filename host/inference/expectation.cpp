#include "host/inference/expectation.hpp"

#include <algorithm>

#include "host/inference/weights.hpp"

namespace logis::host {
namespace {

constexpr std::ptrdiff_t kTiesThatBound = 10;

/// Smooths the tail of the terms that are not zero, keeping their signs, and judges it.
void smooth_terms(Vector& terms, Expectation& result) {
  std::vector<double> sizes;
  for (const double term : terms) {
    if (term != 0) sizes.push_back(std::fabs(term));
  }
  result.pareto_k = HUGE_VAL;
  if (sizes.empty() || !terms.allFinite()) return;
  // Equal weights and a function of few values give ties, which no Pareto tail fits, but which are plainly bounded.
  const bool bounded = std::ranges::count(sizes, std::ranges::max(sizes)) >= kTiesThatBound;
  result.pareto_k = bounded ? 0 : smooth_tail(sizes);
  result.reliable = result.pareto_k < pareto_k_limit(sizes.size());
  auto size = sizes.begin();
  for (double& term : terms) term = term == 0 ? 0 : std::copysign(*size++, term);
}

}  // namespace

Expectation self_normalised(const Sample& sample, const Vector& values) {
  const Vector counted = (sample.weights.array() > 0).select(values, 0);
  const Estimate found = estimate(sample, counted);
  Expectation result{found.mean, found.mcse};
  Vector terms = sample.weights.cwiseProduct(counted);
  smooth_terms(terms, result);
  return result;
}

Expectation plain(std::span<const double> log_weights, const Vector& values, size_t units, double log_unit) {
  double peak = -std::numeric_limits<double>::max();
  for (Index s = 0; s < values.size(); ++s) peak = values[s] != 0 ? std::fmax(peak, log_weights[to_size(s)]) : peak;
  Vector terms(values.size());
  for (Index s = 0; s < values.size(); ++s) {
    const bool counts = values[s] != 0 && log_weights[to_size(s)] != -HUGE_VAL;
    terms[s] = counts ? values[s] * std::exp(log_weights[to_size(s)] - peak) : 0;
  }
  Expectation result;
  smooth_terms(terms, result);
  const double unit = std::exp(peak - log_unit);
  result.mean = unit * terms.mean();
  result.se = unit * error_of_sum(terms, units) / static_cast<double>(terms.size());
  return result;
}

}  // namespace logis::host
