// One coefficient's prior, at location zero and scale one.
#pragma once

#include "kernels/random.hpp"

namespace logis::kernels {

struct PriorShape {
  enum Family : std::uint8_t { normal, laplace, student_t };

  Family family = normal;
  double df = 0;

  /// Without its normalising constant.
  LOGIS_HOST_DEVICE double log_density(double x) const {
    if (family == normal) return -x * x / 2;
    return family == laplace ? -std::fabs(x) : -(df + 1) / 2 * std::log(1 + x * x / df);
  }

  /// Of the log density.
  LOGIS_HOST_DEVICE float slope(float x) const {
    constexpr float kKinkSteepness = 1e6F;
    const auto nu = static_cast<float>(df);
    const float ramp = x * kKinkSteepness;
    const float sign = ramp < -1 ? -1 : ramp > 1 ? 1 : ramp;
    return family == normal ? -x : family == laplace ? -sign : -(nu + 1) * x / (nu + x * x);
  }

  /// Every family is a normal whose variance is random. This draws the sd.
  LOGIS_ON_BACKEND double draw_sd(Random random) const {
    if (family == normal) return 1;
    return std::sqrt(family == laplace ? -2 * std::log(random.uniform()) : df / 2 / random.gamma(df / 2));
  }
};

}  // namespace logis::kernels
