// A weighted quantile of one row's logits, by bisection: each device supplies the sum, and nothing is sorted.
#pragma once

#include <cmath>

#include "kernels/portable.hpp"

namespace logis::kernels {

/// Brackets the value with `share` <= 1/2 of the weight under it, by Cantelli's inequality.
struct QuantileBracket {
  float low, high, tolerance;

  LOGIS_HOST_DEVICE QuantileBracket(float mean, float sd, float share) {
    const float width = 1.01F * sd + 1e-3F * std::fabs(mean);  // the moments are rounded
    low = mean - width * std::sqrt((1 - share) / share);
    high = mean + width * std::sqrt(share / (1 - share));
    tolerance = 1e-4F * std::fmin(width, 1.F);
  }

  template <class WeightUpTo>
  LOGIS_HOST_DEVICE float solve(const WeightUpTo& weight_up_to, float share) {
    for (int step = 0; step < 48 && high - low > tolerance; ++step) {
      const float middle = (low + high) / 2;
      const bool enough = weight_up_to(middle) >= share;
      high = enough ? middle : high;
      low = enough ? low : middle;
    }
    return (low + high) / 2;
  }
};

}  // namespace logis::kernels
