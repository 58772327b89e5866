#include "host/inference/sample.hpp"

#include <algorithm>

namespace logis::host {
namespace {

/// The variance of a weighted mean, from an expression for its terms: weight x (value - mean).
template <class Terms>
double variance_between_units(const Sample& sample, const Terms& terms) {
  if (sample.ancestors.empty()) {
    const Index mirrored = sample.count() - sample.stored();
    return (terms.head(mirrored) + terms.tail(mirrored)).square().sum() +
           terms.segment(mirrored, sample.stored() - mirrored).square().sum();
  }
  Eigen::ArrayXd by_ancestor = Eigen::ArrayXd::Zero(std::ranges::max(sample.ancestors) + 1);
  for (Index s = 0; s < sample.count(); ++s) by_ancestor[sample.ancestors[to_size(s)]] += terms[s];
  return by_ancestor.square().sum();
}

}  // namespace

Estimate estimate(const Sample& sample, const Vector& values) {
  const auto weights = sample.weights.array();
  const double mean = sample.weights.dot(values);
  const double size = (values.array() - mean).abs().maxCoeff();  // keeps squares in range
  if (size < 1e-300) return {mean, 0, 0};
  const auto centred = (values.array() - mean) * (1 / size);
  return {mean, size * std::sqrt((weights * centred.square()).sum()),
          size * std::sqrt(variance_between_units(sample, weights * centred))};
}

double effective_size(const Sample& sample, const Vector& values) {
  const Estimate first = estimate(sample, values);
  if (first.sd == 0) return 1 / sample.weights.squaredNorm();
  const Estimate second = estimate(sample, ((values.array() - first.mean) * (1 / first.sd)).square());
  return std::pow(std::fmin(first.sd / first.mcse, second.sd / second.mcse), 2);
}

}  // namespace logis::host
