// The sums over rows that are always in double.
#pragma once

#include "kernels/backend.hpp"

namespace logis::kernels::cpu {

Quadratic expand(const Rows& rows, std::span<const double> point, int threads);
Quadratic match_moments(const Rows& rows, const Frame& gaussian, int threads);
std::vector<double> evaluate(const Rows& rows, std::span<const double> points, int threads);

}  // namespace logis::kernels::cpu
