#pragma once

#include "host/base/algebra.hpp"
#include "kernels/backend.hpp"

namespace logis::host {

/// For each stored draw, the sum and the difference of its weight and its mirror image's.
struct CoupleWeights {
  Eigen::ArrayXf even, odd;
};

/// How far the draws are from normal. `whitened` are the deviations with their weighted covariance made the identity,
/// and `factor` turns them back.
std::optional<kernels::DrawShape> shape_of(const CoupleWeights& weights, const Batch& deviations, const Batch& whitened,
                                           const Matrix& factor, const Vector& whitened_mean);

}  // namespace logis::host
