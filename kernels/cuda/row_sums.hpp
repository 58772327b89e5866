// The sums over rows that are always in double. They must be called from `Session::run`.
#pragma once

#include "kernels/cuda/feed.hpp"

namespace logis::kernels::cuda {

/// Newton's terms at the centre if the frame has no factor, else expectation propagation's.
Quadratic sum_quadratics(Session& session, Feed& feed, const Rows& rows, const Frame& frame);

std::vector<double> sum_log_likelihoods(Session& session, Feed& feed, const Rows& rows, std::span<const double> points);

}  // namespace logis::kernels::cuda
