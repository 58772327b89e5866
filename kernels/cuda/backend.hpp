// The CUDA backend as the host sees it. No CUDA header is needed to include this.
#pragma once

#include "kernels/backend.hpp"

namespace logis::kernels::cuda {

struct Gpu {
  int index = 0;
  std::string name;
  int compute_capability = 0;  ///< 90 for 9.0
  size_t memory_bytes = 0;
  std::string problem;           ///< Why it cannot be used; empty if it can.
  double cycles_per_second = 0;  ///< Of all its multiprocessors together.
  double double_slowdown = 1;    ///< Its rate in float over its rate in double.
};

struct Inventory {
  std::vector<Gpu> gpus;
  std::string problem;  ///< Why there are none.
};

/// Starts the driver and opens cuBLAS on first use.
const Inventory& inventory();

/// Whether this process has already paid for starting CUDA.
bool has_started();

/// Starts the device. Throws if it cannot.
size_t free_bytes(int device);

/// Those of the driver, the runtime and cuBLAS.
std::string versions();

/// Frees the device and pinned memory that is kept for later calls.
void release_memory();

/// The GPU that owns the memory, or -1.
int device_of(const void* pointer);

struct Settings {
  int device = 0;
  int threads = 1;  ///< For staging rows, and for the host's checks.
  bool allow_fused = true;
  size_t cache_bytes = ~size_t{0};           ///< The most to keep on the device between passes, if it is free.
  size_t stripe_bytes = size_t{128} << 20U;  ///< Rows worked on at a time, in double.
  size_t tile_bytes = size_t{128} << 20U;    ///< The output of one GEMM.
};

std::unique_ptr<Backend> make_backend(const Settings& settings);

std::shared_ptr<double> make_array(int device, size_t count, const double* initial);

}  // namespace logis::kernels::cuda
