// How the host reports a GPU's result that it contradicts. The files beside this one hold the host's own calculations.
#pragma once

#include <cmath>
#include <string_view>

#include "kernels/portable.hpp"

namespace logis::kernels::cuda {

/// One sample in this many is the last of its kind.
inline constexpr size_t kPicksPerLast = 4;

/// A share of the sum of a sum's terms' sizes, which its rounding in double stays well within.
inline constexpr double kDoubleRounding = 1e-11;

/// Throws DeviceError.
[[noreturn]] void disagree(std::string_view what);
[[noreturn]] void disagree(std::string_view what, double on_gpu, double on_host);

/// Where the host's value or its tolerance has overflowed there is nothing to hold the GPU to, but that the GPU must
/// not turn a NaN into a number.
inline void require_near(std::string_view what, double on_gpu, double on_host, double tolerance) {
  const bool agrees = std::isnan(on_host)   ? !std::isfinite(on_gpu)
                      : std::isinf(on_host) ? !(std::fabs(on_gpu) < 1e30)
                                            : std::fabs(on_gpu - on_host) <= tolerance || !std::isfinite(tolerance);
  if (!agrees) disagree(what, on_gpu, on_host);
}

inline void require_within(std::string_view what, double on_gpu, double low, double high) {
  if (!(low <= on_gpu && on_gpu <= high)) disagree(what, on_gpu, (low + high) / 2);
}

}  // namespace logis::kernels::cuda
