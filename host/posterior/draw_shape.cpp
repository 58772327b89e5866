// A rare level or a wild cell skews its own coefficient, which most rows hardly feel. So the worst few coefficients are
// set apart, and one bound serves for every direction in what is left.
#include "host/posterior/draw_shape.hpp"

namespace logis::host {
namespace {

constexpr size_t kMostOddDirections = 6;
constexpr double kOddSkewness = 0.15;
constexpr double kOddKurtosis = 1;
constexpr double kKurtosisOverSquaredSkewness = 1.5;  // as a rare level's coefficient has
constexpr double kShapeNoiseInSds = 3;
constexpr int kSkewIterations = 2;  // more would follow the few farthest draws, which no row does

using Direction = kernels::DrawShape::Direction;

/// `values` are along the direction, on any scale.
Direction measure(const CoupleWeights& weights, const Vector& direction,
                  const Eigen::Ref<const Eigen::ArrayXf>& values) {
  const Eigen::ArrayXf t = values / values.abs().maxCoeff();
  const double mean = (weights.odd * t).sum();
  const double second = (weights.even * t.square()).sum();
  const double third = (weights.odd * t.cube()).sum();
  const double fourth = (weights.even * t.square().square()).sum();
  const double variance = second - mean * mean;
  return {to_std(span_of(Vector(direction.normalized()))),
          (third - 3 * mean * variance - std::pow(mean, 3)) / std::pow(variance, 1.5),
          (fourth - 4 * mean * third + 6 * mean * mean * second - 3 * std::pow(mean, 4)) / (variance * variance) - 3};
}

/// Takes off what an odd direction explains.
void deflate(Direction& own, const Direction& odd) {
  const double cosine = to_vector(own.unit).dot(to_vector(odd.unit));
  own.skewness -= odd.skewness * std::pow(cosine, 3);
  own.kurtosis -= odd.kurtosis * std::pow(cosine, 4);
}

/// Where the rest of the skewness lies, by the power method on the third moments. It starts from their trace.
Vector most_skewed(const CoupleWeights& weights, const Batch& whitened, const Vector& mean,
                   std::span<const Direction> odd) {
  const auto contracted = [&](const Eigen::ArrayXf& squares) -> Vector {
    return (whitened.transpose() * (weights.odd * squares).matrix()).cast<double>();
  };
  // The terms in the mean make them moments about it, to the first order.
  Vector direction =
      contracted(whitened.array().square().rowwise().sum()) - static_cast<double>(mean.size() + 2) * mean;
  for (const Direction& each : odd) direction -= each.skewness * to_vector(each.unit);
  for (int iteration = 0; iteration < kSkewIterations; ++iteration) {
    const Vector unit = direction.normalized();
    direction = contracted((whitened * unit.cast<float>()).array().square()) - 2 * unit.dot(mean) * unit - mean;
    for (const Direction& each : odd)
      direction -= each.skewness * std::pow(unit.dot(to_vector(each.unit)), 2) * to_vector(each.unit);
  }
  return direction;
}

}  // namespace

std::optional<kernels::DrawShape> shape_of(const CoupleWeights& weights, const Batch& deviations, const Batch& whitened,
                                           const Matrix& factor, const Vector& whitened_mean) {
  std::vector<Direction> rest;
  for (Index j = 0; j < deviations.cols(); ++j) {
    const Direction& own = rest.emplace_back(measure(weights, factor.row(j), deviations.col(j)));
    if (!std::isfinite(own.skewness + own.kurtosis)) return {};
  }
  kernels::DrawShape shape{to_std(span_of(whitened_mean))};
  const auto oddness = [](const Direction& each) {
    return std::max(std::fabs(each.skewness) / kOddSkewness, std::fabs(each.kurtosis) / kOddKurtosis);
  };
  while (shape.odd.size() < kMostOddDirections && oddness(std::ranges::max(rest, {}, oddness)) > 1) {
    shape.odd.push_back(std::ranges::max(rest, {}, oddness));
    for (Direction& each : rest) deflate(each, shape.odd.back());
  }
  // It is zero if mirror images have equal weights.
  if (const Vector along = most_skewed(weights, whitened, whitened_mean, shape.odd); along.norm() > 0) {
    rest.push_back(measure(weights, along, whitened * along.normalized().cast<float>()));
    for (const Direction& each : shape.odd) deflate(rest.back(), each);
  }
  for (const Direction& each : rest) {
    shape.skewness = std::max(shape.skewness, std::fabs(each.skewness));
    shape.kurtosis = std::max(shape.kurtosis, std::fabs(each.kurtosis));
  }
  shape.kurtosis = std::max(shape.kurtosis, kKurtosisOverSquaredSkewness * shape.skewness * shape.skewness);
  shape.skewness += kShapeNoiseInSds * std::sqrt(6 * weights.odd.square().sum());
  shape.kurtosis += kShapeNoiseInSds * std::sqrt(24 * weights.even.square().sum());
  return shape;
}

}  // namespace logis::host
