// A GPU on the host, for running the CUDA backend's own source where there is none.
//
// It is strict where a real GPU would be quietly wrong: streams run only when something waits for them, so a missing
// dependency reads stale data; fresh memory is NaN; copies and GEMMs must lie within an allocation; and the lanes of a
// warp must agree on their collective operations. It says nothing about speed, or about nvcc's code.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace logis::emulator {

void enqueue(cudaStream_t stream, std::function<void()> work);

/// Runs `thread` for every thread of a grid, a warp at a time.
void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& thread);

struct Position {
  uint3 block;
  uint3 thread;
};
const Position& position();

void multiply_add(float (&c)[4], uint4 a, uint2 b);
float exchange(float value, int lane_mask);

/// Aborts unless the bytes lie within one device allocation.
void require_allocated(const void* start, size_t bytes);

[[noreturn]] void fail(const char* what);

/// Device 0 has compute capability 9.0, and device 1 has 7.5.
int current_device();

/// -1 for host memory.
int owner_of(const void* pointer);

size_t allocated_bytes();
void set_memory_bytes(size_t bytes);
inline constexpr size_t kDefaultMemoryBytes = size_t{16} << 30U;

}  // namespace logis::emulator
