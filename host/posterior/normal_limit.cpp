// A logit of sd s, skewness g and excess kurtosis k gives a probability whose sd differs from a normal logit's by at
// most the share g s / 2 + 7 k s^2 / 24. The error in the mean is of a higher order.
#include "host/posterior/normal_limit.hpp"

#include <numeric>

namespace logis::host {
namespace {

constexpr double kLargestNormalSd = 0.25;  // the expansions then err by 0.3%
constexpr double kSdTolerance = 0.015;
constexpr double kKurtosisOverSquaredSkewness = 1.5;  // as a rare level's coefficient has
constexpr double kKurtosisNoiseInSds = 4;
constexpr Index kSkewStarts = 4;
constexpr int kSkewIterations = 5;

struct Shape {
  double skewness = 0;
  double kurtosis = 0;

  /// Takes the larger of its own and those of one linear function of the stored draws. A NaN stays.
  void include(const CoupleWeights& weights, const Eigen::Ref<const Eigen::ArrayXf>& values) {
    const Eigen::ArrayXf t = values / values.abs().maxCoeff();
    const double mean = (weights.odd * t).sum();
    const double second = (weights.even * t.square()).sum();
    const double third = (weights.odd * t.cube()).sum();
    const double fourth = (weights.even * t.square().square()).sum();
    const double variance = second - mean * mean;
    const double own_skewness = std::fabs(third - 3 * mean * variance - std::pow(mean, 3)) / std::pow(variance, 1.5);
    const double own_kurtosis = std::fabs(
        (fourth - 4 * mean * third + 6 * mean * mean * second - 3 * std::pow(mean, 4)) / (variance * variance) - 3);
    if (!(own_skewness <= skewness) && !std::isnan(skewness)) skewness = own_skewness;
    kurtosis = std::max(kurtosis, own_kurtosis);
  }
};

/// The most skewed directions, by the power method on the third moments. It starts from the draws that add most to
/// them.
Batch values_along_most_skewed(const CoupleWeights& weights, const Batch& whitened, const Eigen::VectorXf& mean) {
  const Eigen::ArrayXf squares = whitened.array().square().rowwise().sum();
  const Eigen::ArrayXf pulls = weights.odd.abs() * squares * squares.sqrt();
  std::vector<Index> order(to_size(whitened.rows()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + kSkewStarts, std::greater(), [&](Index s) { return pulls[s]; });
  order.resize(kSkewStarts);
  Batch directions = whitened(order, Eigen::all).transpose();
  directions.col(0) =
      whitened.transpose() * (weights.odd * squares).matrix() - static_cast<float>(mean.size() + 2) * mean;
  for (int iteration = 0;; ++iteration) {
    directions.colwise().normalize();
    Batch values = product(whitened, directions, 1);
    if (iteration == kSkewIterations) return values;
    // Moments about the mean, to the first order in it.
    const Batch terms = values.array().square().colwise() * weights.odd;
    directions = (product(terms.transpose(), whitened, 1).transpose() -
                  2 * directions * (directions.transpose() * mean).asDiagonal())
                     .colwise() -
                 mean;
  }
}

}  // namespace

double largest_normal_variance(const CoupleWeights& weights, const Batch& deviations, const Batch& whitened,
                               const Eigen::VectorXf& whitened_mean) {
  if (whitened.rows() < kSkewStarts) return 0;
  Shape shape;
  for (Index j = 0; j < whitened.cols(); ++j) shape.include(weights, deviations.col(j));
  const Batch along = values_along_most_skewed(weights, whitened, whitened_mean);
  for (Index k = 0; k < along.cols(); ++k) {
    // A direction that is not finite had no skewness to follow. Its kurtosis is that of the one draw that it was led
    // to.
    Shape own;
    if (along.col(k).allFinite()) own.include(weights, along.col(k));
    shape.skewness = std::max(shape.skewness, own.skewness);
  }
  const double noise = kKurtosisNoiseInSds * std::sqrt(24 * weights.even.square().sum());
  const double linear = shape.skewness / 2;
  const double quadratic =
      (std::max(shape.kurtosis, kKurtosisOverSquaredSkewness * shape.skewness * shape.skewness) + noise) * 7 / 24;
  const double sd = 2 * kSdTolerance / (linear + std::sqrt(linear * linear + 4 * quadratic * kSdTolerance));
  return std::isfinite(sd) ? std::pow(std::min(sd, kLargestNormalSd), 2) : 0;
}

}  // namespace logis::host
