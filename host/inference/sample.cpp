#include "host/inference/sample.hpp"

#include <algorithm>

namespace logis::host {
namespace {

/// The variance of a weighted mean, from its terms: weight x (value - mean).
double variance_between_units(const Sample& sample, const Eigen::ArrayXd& terms) {
  const Index mirrored = sample.count() - sample.stored();
  Eigen::ArrayXd rows = terms.head(sample.stored());
  rows.head(mirrored) += terms.tail(mirrored);
  if (sample.families.empty()) return rows.square().sum();
  Eigen::ArrayXd families = Eigen::ArrayXd::Zero(*std::max_element(sample.families.begin(), sample.families.end()) + 1);
  for (Index s = 0; s < rows.size(); ++s) families[sample.families[to_size(s)]] += rows[s];
  return families.square().sum();
}

}  // namespace

Estimate estimate(const Sample& sample, const Vector& values) {
  const auto weights = sample.weights.array();
  const double mean = sample.weights.dot(values);
  const double size = (values.array() - mean).abs().maxCoeff();  // keeps fourth powers in range
  if (size == 0) return {mean, 0, 0, 1 / sample.weights.squaredNorm()};
  const Eigen::ArrayXd centred = (values.array() - mean) / size;
  const double variance = (weights * centred.square()).sum();
  const Eigen::ArrayXd excess = centred.square() - variance;
  const double mean_variance = variance_between_units(sample, weights * centred);
  const double ess = std::fmin(variance / mean_variance,
                               (weights * excess.square()).sum() / variance_between_units(sample, weights * excess));
  return {mean, size * std::sqrt(variance), size * std::sqrt(mean_variance), ess};
}

}  // namespace logis::host
