#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "logis/export.h"

namespace logis {

struct Device {
  std::string name;  ///< "cpu", "cuda:N", or "cuda" if there is no GPU.
  std::string description;
  bool usable = false;
  std::string problem{};
  std::size_t memory_bytes = 0;
};

/// Starts CUDA if there is a driver.
LOGIS_API std::vector<Device> devices();

/// One kernel's result on a GPU, beside the CPU's.
struct KernelCheck {
  std::string name;
  double difference = 0;  ///< The largest, over the size of the CPU's results. NaN if there was an error.
  double limit = 0;
  std::string error{};  ///< What stopped it, if anything did.

  bool passed() const { return difference <= limit; }
};

/// Runs every kernel of "cuda:N" against the CPU.
LOGIS_API std::vector<KernelCheck> check_gpu(const std::string& name);

/// Those of the NVIDIA driver, the CUDA runtime and cuBLAS, for a bug report.
LOGIS_API std::string cuda_versions();

/// Frees the GPU memory and the pinned host memory that are kept to speed up later calls.
LOGIS_API void release_gpu_memory();

/// The threads that a request for this many gives; 0 asks for every core.
LOGIS_API int thread_count(int requested);

LOGIS_API const char* version();

/// Doubles on a GPU, for a caller with no CUDA of its own; copied from the host if `initial` is given.
LOGIS_API std::shared_ptr<double> make_device_array(int device, std::size_t count, const double* initial = nullptr);

}  // namespace logis
