// Patterns of threads, built on the few that device.cuh supplies.
#pragma once

#include "kernels/cuda/device.cuh"

namespace logis::kernels::cuda {

inline constexpr unsigned kWarpThreads = 32;
inline constexpr unsigned kBlockThreads = 128;

template <class Body>
struct OneColumn {
  Body body;

  __device__ void operator()(size_t index, size_t /*column*/) const { body(index); }
};

/// A thread for each index.
template <class Body>
void for_each(cudaStream_t stream, size_t count, const Body& body) {
  for_each(stream, count, 1, OneColumn<Body>{body});
}

template <class Body>
__global__ void __launch_bounds__(kBlockThreads) warps_kernel(size_t count, Body body) {
  const size_t index = (size_t{blockIdx.x} * kBlockThreads + threadIdx.x) / kWarpThreads;
  if (index < count) body(index, threadIdx.x % kWarpThreads);
}

/// A warp for each index: `body(index, lane)`.
template <class Body>
void for_each_warp(cudaStream_t stream, size_t count, const Body& body) {
  const auto blocks = static_cast<unsigned>(divide_up(count, kBlockThreads / kWarpThreads));
  if (count > 0) launch(warps_kernel<Body>, blocks, kBlockThreads, stream, count, body);
}

/// Every lane gets the same result.
template <class T>
__device__ __forceinline__ T warp_sum(T value) {
  for (int mask = 1; mask < int{kWarpThreads}; mask *= 2) value += exchange(value, mask);
  return value;
}

template <class T>
__device__ __forceinline__ T warp_max(T value) {
  for (int mask = 1; mask < int{kWarpThreads}; mask *= 2) {
    const T other = exchange(value, mask);
    value = other > value ? other : value;
  }
  return value;
}

/// The sum over the lanes before this one.
__device__ inline unsigned warp_prefix(unsigned value, unsigned lane) {
  unsigned before = 0;
  for (unsigned mask = 1; mask < kWarpThreads; mask *= 2) {
    const unsigned other = exchange(value, static_cast<int>(mask));
    before += (lane & mask) != 0 ? other : 0;
    value += other;
  }
  return before;
}

}  // namespace logis::kernels::cuda
