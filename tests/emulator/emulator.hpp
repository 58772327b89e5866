// A GPU on the host, for running the CUDA backend's own source where there is none.
//
// It is strict where a real GPU would be quietly wrong: streams run only when something waits for them, so a missing
// dependency reads stale data; fresh memory is NaN; copies and GEMMs must lie within an allocation; and the lanes of a
// warp must agree on their collective operations. It says nothing about speed, or about nvcc's code.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace logis::emulator {

/// `name` is what a fault knows it by: "upload", "gemm", or the mangled type of a kernel, which names its function.
void enqueue_work(cudaStream_t stream, const char* name, std::function<void()> work);

/// Runs `thread` for every thread of a grid, a warp at a time.
void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& thread);

struct Position {
  uint3 block;
  uint3 thread;
};
const Position& position();

void multiply_add(float (&c)[4], uint4 a, uint2 b);
std::uint64_t exchange(std::uint64_t value, int lane_mask);

/// Aborts unless the bytes lie within one device allocation.
void require_allocated(const void* start, size_t bytes);

[[noreturn]] void fail(const char* what);

/// Device 0 is like an H100, and device 1 like a T4.
int current_device();

/// -1 for host memory.
int owner_of(const void* pointer);

/// Makes the device go wrong. From its `after`-th time on, work whose name holds `name` spoils every word that it
/// writes; or, if the name is "error", waiting for a stream fails. An empty name ends the fault.
/// A process starts with the fault NAME or NAME@AFTER of the variable LOGIS_EMULATED_FAULT.
void set_fault(const std::string& name, size_t after = 0);
bool is_faulty(std::string_view name);

/// Understates the CPU's speed, so that "auto" sends even a small job to the GPU. LOGIS_EMULATED_FAULT turns it on.
void set_cpu_seems_slow(bool slow);

/// Runs `work`, and spoils what it changed in this memory.
void run_spoilt(const std::vector<std::span<std::uint32_t>>& memory, const std::function<void()>& work);

/// Since the process began.
struct Counts {
  size_t stream_waits = 0;
  size_t event_waits = 0;  ///< For a pinned buffer to come free.
  size_t allocations = 0;
  size_t pinned_bytes = 0;  ///< Now.
  size_t bytes_up = 0;
  size_t bytes_down = 0;
};
const Counts& counts();

size_t allocated_bytes();
void set_memory_bytes(size_t bytes);

/// If not, it has no free memory.
void set_first_device_usable(bool usable);

inline constexpr size_t kDefaultMemoryBytes = size_t{16} << 30U;

}  // namespace logis::emulator
