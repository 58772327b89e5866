// Whether each of a block's rows has a logit that is as good as normal.
#pragma once

#include "kernels/cpu/packed.hpp"

namespace logis::kernels::cpu {

/// A shape whose vectors are padded.
inline std::optional<DrawShape> padded_shape(std::optional<DrawShape> shape) {
  if (!shape) return {};
  shape->mean.resize(padded<double>(shape->mean.size()));
  for (DrawShape::Direction& each : shape->odd) each.unit.resize(shape->mean.size());
  return shape;
}

class LogitMoments {
 public:
  /// With no shape, no row is normal.
  LogitMoments(const WhitenedBlock& block, const std::optional<DrawShape>& shape)
      : means(block.logits()), variances(block.squared_lengths()), largest_variance_(shape ? kLargestVariance : 0) {
    if (!shape) return;
    const BlockValues shifts = block.changes_at(shape->mean.data());
    for (size_t r = 0; r < kBlockRows; ++r) {
      means[r] += shifts[r];
      thirds_[r] = shape->skewness * variances[r] * std::sqrt(variances[r]);
      fourths_[r] = shape->kurtosis * variances[r] * variances[r];
    }
    for (const DrawShape::Direction& odd : shape->odd) {
      const BlockValues along = block.changes_at(odd.unit.data());
      for (size_t r = 0; r < kBlockRows; ++r) {
        const double square = along[r] * along[r];
        thirds_[r] += std::fabs(odd.skewness * along[r]) * square;
        fourths_[r] += std::fabs(odd.kurtosis) * square * square;
      }
    }
  }

  /// Enough for leaving the row out.
  bool is_normal(size_t r, double trials = 1) const {
    return variances[r] * trials * trials < largest_variance_ && thirds_[r] <= kMostThirdOverVariance * variances[r] &&
           fourths_[r] <= kMostFourthOverVariance * variances[r] && std::isfinite(means[r]);
  }

  /// Enough for a quadratic to stand for the probability, out to the ends of a 99.9% interval.
  bool is_quadratic(size_t r) const { return is_normal(r) && variances[r] < kLargestQuadraticVariance; }

  /// Enough for the sd of a probability of about p, which feels the higher cumulants sooner.
  bool gives_sd(size_t r, double p) const {
    const double second = 1 - 2 * p;
    const double third = 1 - 6 * p * (1 - p);
    return is_normal(r) &&
           std::fabs(second) * thirds_[r] / 2 + std::fabs(second * second / 8 + third / 6) * fourths_[r] <=
               kSdTolerance * variances[r];
  }

  BlockValues means, variances;

 private:
  static constexpr double kLargestVariance = 0.0625;         // the expansions then err by 0.3%
  static constexpr double kLargestQuadraticVariance = 0.01;  // the cubic term is then 0.04 sd, at 3.3 sds out
  static constexpr double kMostThirdOverVariance = 0.15;
  static constexpr double kMostFourthOverVariance = 0.05;
  static constexpr double kSdTolerance = 0.014;

  double largest_variance_;
  BlockValues thirds_{}, fourths_{};  ///< Bounds on the sizes of the cumulants.
};

}  // namespace logis::kernels::cpu
