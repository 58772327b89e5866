#pragma once

#include <cstddef>
#include <cstdint>

// LOGIS_ON_BACKEND marks code that nvcc compiles for the GPU alone, and any other compiler for the host.
#ifdef __CUDACC__
#define LOGIS_HOST_DEVICE __host__ __device__
#define LOGIS_ON_BACKEND __device__
#else
#define LOGIS_HOST_DEVICE
#define LOGIS_ON_BACKEND
#endif

namespace logis::kernels {

using std::ptrdiff_t;
using std::size_t;

inline constexpr double kPi = 3.141592653589793;

LOGIS_HOST_DEVICE constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
LOGIS_HOST_DEVICE constexpr size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }

/// `std::min`, by value, which device code needs for constants.
LOGIS_HOST_DEVICE constexpr size_t lesser(size_t a, size_t b) { return a < b ? a : b; }

}  // namespace logis::kernels
