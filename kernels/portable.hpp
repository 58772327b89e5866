#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define LOGIS_HOST_DEVICE __host__ __device__
#else
#define LOGIS_HOST_DEVICE
#endif

namespace logis::kernels {

using std::ptrdiff_t;
using std::size_t;

LOGIS_HOST_DEVICE constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
LOGIS_HOST_DEVICE constexpr size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }

}  // namespace logis::kernels
