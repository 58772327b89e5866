#include <atomic>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/memory.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr int kOldestComputeCapability = 75;

std::atomic<bool> started = false;

std::string why_no_gpus(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  cudaGetLastError();
  if (driver == 0) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return "the NVIDIA driver supports CUDA " + std::to_string(driver / 1000) + ", and this build needs CUDA " +
           std::to_string(CUDART_VERSION / 1000) + "; update the driver";
  }
  return cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status);
}

Inventory take_inventory() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) return {{}, why_no_gpus(status)};
  Inventory found;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "describing itself");
    Gpu gpu{index,
            properties.name,
            10 * properties.major + properties.minor,
            properties.totalGlobalMem,
            properties.multiProcessorCount,
            libraries().problem};
    if (gpu.compute_capability < kOldestComputeCapability) gpu.problem = "its compute capability is under 7.5";
    found.gpus.push_back(gpu);
  }
  started = true;
  return found;
}

}  // namespace

const Inventory& inventory() {
  static const Inventory kFound = take_inventory();
  return kFound;
}

bool has_started() { return started; }

int device_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  if (inventory().gpus.empty() || cudaPointerGetAttributes(&attributes, pointer) != cudaSuccess) {
    cudaGetLastError();
    return -1;
  }
  return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged ? attributes.device : -1;
}

}  // namespace logis::kernels::cuda
