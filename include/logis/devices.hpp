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

/// The threads that a request for this many gives; 0 asks for every core.
LOGIS_API int thread_count(int requested);

LOGIS_API const char* version();

/// Doubles on a GPU, for a caller with no CUDA of its own; copied from the host if `initial` is given.
LOGIS_API std::shared_ptr<double> make_device_array(int device, std::size_t count, const double* initial = nullptr);

}  // namespace logis
