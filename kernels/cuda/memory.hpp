// Errors, the current device, and device memory.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <memory>
#include <mutex>

#include "kernels/cuda/libraries.hpp"
#include "kernels/portable.hpp"

namespace logis::kernels::cuda {

/// These throw DeviceError.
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

/// A GPU's memory. Allocating takes long and freeing waits for the device, so freed blocks are kept for later calls.
/// All work on a GPU is ordered by one stream, so a block may be given back while work on it is still queued.
class MemoryPool {
 public:
  explicit MemoryPool(int device);

  /// Not initialised. The device must be current.
  std::shared_ptr<void> take(size_t bytes);

  size_t idle_bytes();
  void free_idle() { free_down_to(0, 0); }

 private:
  struct Block {
    void* start;
    size_t bytes;
  };

  void give_back(Block block);
  void free_down_to(size_t bytes, size_t blocks);

  int device_;
  size_t most_idle_bytes_;
  std::mutex mutex_;
  std::deque<Block> idle_;  ///< The longest idle first.
  size_t idle_bytes_ = 0;
};

}  // namespace logis::kernels::cuda
