// Replaces the product's header of this name.
#pragma once

#include <cuda_runtime.h>

#define QUALIFIERS static inline
#include <curand_kernel.h>

#include "kernels/cuda/memory.hpp"
#include "tests/emulator/emulator.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): CUDA's own names
#define threadIdx (::logis::emulator::position().thread)
#define blockIdx (::logis::emulator::position().block)
#undef __launch_bounds__
#define __launch_bounds__(threads)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

namespace logis::kernels::cuda {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream,
            const Arguments&... arguments) {
  emulator::enqueue(stream, [=] { emulator::run_grid(blocks, threads, [&] { kernel(arguments...); }); });
}

template <class Body>
void for_each(cudaStream_t stream, size_t count, const Body& body) {
  static_assert(std::is_trivially_copyable_v<Body>, "a kernel's arguments are copied bit by bit");
  emulator::enqueue(stream, [=] {
    for (size_t index = count; index-- > 0;) body(index);  // backwards, since no order may be assumed
  });
}

template <class Kernel>
bool has_tensor_cores(Kernel* /*kernel*/) {
  return emulator::current_device() == 0;
}

inline void tensor_multiply_add(float (&c)[4], uint4 a, uint2 b) { emulator::multiply_add(c, a, b); }
inline float exchange(float value, int lane_mask) { return emulator::exchange(value, lane_mask); }

}  // namespace logis::kernels::cuda
