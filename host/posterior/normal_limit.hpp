#pragma once

#include "host/base/algebra.hpp"

namespace logis::host {

/// For each stored draw, the sum and the difference of its weight and its mirror image's.
struct CoupleWeights {
  Eigen::ArrayXf even, odd;
};

/// The largest variance at which any row's logit counts as normal, judged by how far the draws are from that shape.
/// `whitened` has the deviations with their weighted covariance made the identity.
double largest_normal_variance(const CoupleWeights& weights, const Batch& deviations, const Batch& whitened,
                               const Eigen::VectorXf& whitened_mean);

}  // namespace logis::host
