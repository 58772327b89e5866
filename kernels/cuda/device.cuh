// All that only a GPU can run. The tests replace this header and reduce.cu, and run the rest on the host.
#pragma once

#include <curand_kernel.h>

#include "kernels/cuda/memory.hpp"

namespace logis::kernels::cuda {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream,
            const Arguments&... arguments) {
  kernel<<<blocks, threads, 0, stream>>>(arguments...);
  check(cudaGetLastError(), "starting a kernel");
}

template <class Body>
__global__ void for_each_kernel(size_t count, Body body) {
  const size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) body(index);
}

/// A thread for each index.
template <class Body>
void for_each(cudaStream_t stream, size_t count, const Body& body) {
  constexpr unsigned kThreads = 128;
  if (count > 0)
    launch(for_each_kernel<Body>, static_cast<unsigned>(divide_up(count, kThreads)), kThreads, stream, count, body);
}

/// Whether this kernel's code for the current device has `tensor_multiply_add`.
template <class Kernel>
bool has_tensor_cores(Kernel* kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  return attributes.ptxVersion >= 80;
}

/// c (16 x 8, float) += a (16 x 16, half) * b (16 x 8, half), across a warp. For lane 4 * group + member:
/// a holds (row group, then group + 8) x (k from 2 * member, then 8 more), b holds column group at those k, and
/// c holds (row group, then group + 8) x (columns 2 * member and the next).
__device__ __forceinline__ void tensor_multiply_add(float (&c)[4], uint4 a, uint2 b) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
  __trap();
#endif
}

__device__ __forceinline__ float exchange(float value, int lane_mask) { return __shfl_xor_sync(~0U, value, lane_mask); }

}  // namespace logis::kernels::cuda
