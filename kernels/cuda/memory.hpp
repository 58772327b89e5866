// Errors, the current device, and device memory.
#pragma once

#include <cuda_runtime_api.h>

#include <utility>

#include "kernels/cuda/libraries.hpp"
#include "kernels/portable.hpp"

namespace logis::kernels::cuda {

void check(cudaError_t status, const char* action);
void check(cublasStatus_t status, const char* action);

/// Makes `has_started` true.
void note_started();

/// Makes a device current, then gives the thread back the context that it had. Going back with cudaSetDevice would
/// start a context on device 0 for a caller who never used it.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device) noexcept {
    libraries().get_context(&previous_);
    status_ = cudaSetDevice(device);
  }
  ~DeviceGuard() { libraries().set_context(previous_); }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

  cudaError_t status() const { return status_; }

 private:
  CUcontext previous_ = nullptr;
  cudaError_t status_;
};

/// Uninitialised memory on the device that was current when it last grew.
class DeviceBytes {
 public:
  DeviceBytes() = default;
  ~DeviceBytes() { release(); }
  DeviceBytes(DeviceBytes&& other) noexcept { *this = std::move(other); }
  DeviceBytes& operator=(DeviceBytes&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(capacity_, other.capacity_);
    std::swap(device_, other.device_);
    return *this;
  }

  /// Growing loses the contents, and waits for the work that uses them.
  template <class T>
  T* reserve(size_t count) {
    if (count * sizeof(T) > capacity_) grow(count * sizeof(T));
    return static_cast<T*>(bytes_);
  }

  /// Frees it if it is large. Allocating again then costs little beside the work that needs so much.
  void trim() {
    if (capacity_ > size_t{16} << 20U) release();
  }

  template <class T>
  T* as() const {
    return static_cast<T*>(bytes_);
  }

 private:
  void grow(size_t bytes);
  void release() noexcept;

  void* bytes_ = nullptr;
  size_t capacity_ = 0;
  int device_ = 0;
};

}  // namespace logis::kernels::cuda
