// The sums over rows that are always in double.
#pragma once

#include "kernels/backend.hpp"

namespace logis::kernels::cpu {

Quadratic expand(const Rows& rows, std::span<const double> point, bool with_curvature, int threads);
Quadratic match_moments(const Rows& rows, const Frame& gaussian, int threads);

/// Of each row's slope times x, and its curvature times x x'.
Quadratic sum_terms(const Rows& rows, const double* slopes, const double* curvatures, int threads);

std::vector<double> evaluate(const Rows& rows, std::span<const double> points, int threads);

}  // namespace logis::kernels::cpu
