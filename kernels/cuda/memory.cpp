#include "kernels/cuda/memory.hpp"

#include "logis/error.hpp"

namespace logis::kernels::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that a later call does not report it again
  throw Error(status == cudaErrorMemoryAllocation ? ErrorKind::out_of_memory : ErrorKind::machine,
              std::string("the GPU failed while ") + action + ": " + cudaGetErrorString(status));
}

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::out_of_memory : ErrorKind::machine,
              std::string("cuBLAS failed while ") + action + ", with status " + std::to_string(status));
}

void DeviceBytes::grow(size_t bytes) {
  release();
  check(cudaGetDevice(&device_), "naming the current device");
  void* fresh = nullptr;
  check(cudaMalloc(&fresh, bytes), ("allocating " + std::to_string(divide_up(bytes, 1U << 20U)) + " MiB").c_str());
  bytes_ = fresh;
  capacity_ = bytes;
}

void DeviceBytes::release() noexcept {
  if (bytes_ == nullptr) return;
  const DeviceGuard guard(device_);
  cudaFree(bytes_);
  bytes_ = nullptr;
  capacity_ = 0;
}

}  // namespace logis::kernels::cuda
