// All that only a GPU can run. The tests replace this header and algorithms.cuh, and run the rest on the host.
#pragma once

#include "kernels/cuda/memory.hpp"

namespace logis::kernels::cuda {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream,
            const Arguments&... arguments) {
  kernel<<<blocks, threads, 0, stream>>>(arguments...);
  check(cudaGetLastError(), "starting a kernel");
}

template <class Body>
__global__ void for_each_kernel(size_t rows, size_t columns, Body body) {
  const size_t row = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  for (size_t column = blockIdx.y; row < rows && column < columns; column += gridDim.y) body(row, column);
}

/// A thread for each cell. Those of adjacent rows are adjacent.
template <class Body>
void for_each(cudaStream_t stream, size_t rows, size_t columns, const Body& body) {
  constexpr unsigned kThreads = 128;
  constexpr size_t kTallestGrid = 65535;
  if (rows == 0 || columns == 0) return;
  const dim3 blocks(static_cast<unsigned>(divide_up(rows, kThreads)),
                    static_cast<unsigned>(lesser(columns, kTallestGrid)));
  launch(for_each_kernel<Body>, blocks, kThreads, stream, rows, columns, body);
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

template <class T>
__device__ __forceinline__ T exchange(T value, int lane_mask) {
  return __shfl_xor_sync(~0U, value, lane_mask);
}

__device__ inline void add_atomically(std::uint64_t* sum, std::uint64_t term) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), term);
}

}  // namespace logis::kernels::cuda
