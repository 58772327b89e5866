// Replaces the product's header of this name.
#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <typeinfo>

#include "kernels/cuda/memory.hpp"
#include "tests/emulator/emulator.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): CUDA's own names
#define threadIdx (::logis::emulator::position().thread)
#define blockIdx (::logis::emulator::position().block)
#undef __launch_bounds__
#define __launch_bounds__(...)
#define __noinline__
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

namespace logis::kernels::cuda {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream,
            const Arguments&... arguments) {
  emulator::enqueue_work(stream, typeid(kernel).name(),
                         [=] { emulator::run_grid(blocks, threads, [&] { kernel(arguments...); }); });
}

template <class Body>
void for_each(cudaStream_t stream, size_t rows, size_t columns, const Body& body) {
  static_assert(std::is_trivially_copyable_v<Body>, "a kernel's arguments are copied bit by bit");
  if (rows == 0 || columns == 0) return;
  emulator::enqueue_work(stream, typeid(Body).name(), [=] {
    for (size_t column = columns; column-- > 0;) {  // backwards, since no order may be assumed
      for (size_t row = rows; row-- > 0;) body(row, column);
    }
  });
}

template <class Kernel>
bool has_tensor_cores(Kernel* /*kernel*/) {
  return emulator::current_device() == 0;
}

inline void tensor_multiply_add(float (&c)[4], uint4 a, uint2 b) { emulator::multiply_add(c, a, b); }

template <class T>
T exchange(T value, int lane_mask) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<T>(static_cast<Bits>(emulator::exchange(std::bit_cast<Bits>(value), lane_mask)));
}

inline void add_atomically(std::uint64_t* sum, std::uint64_t term) { *sum += term; }

}  // namespace logis::kernels::cuda
