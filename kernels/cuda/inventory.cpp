#include <unistd.h>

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
    Gpu gpu{index, properties.name, 10 * properties.major + properties.minor, properties.totalGlobalMem,
            libraries().problem};
    const auto attribute = [&](cudaDeviceAttr name) {
      int value = 0;
      check(cudaDeviceGetAttribute(&value, name, index), "describing itself");
      return static_cast<double>(value);
    };
    gpu.cycles_per_second = 1e3 * attribute(cudaDevAttrClockRate) * properties.multiProcessorCount;
    gpu.double_slowdown = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
    if (gpu.compute_capability < kOldestComputeCapability) gpu.problem = "its compute capability is under 7.5";
    found.gpus.push_back(gpu);
  }
  return found;
}

}  // namespace

const Inventory& inventory() {
  static const pid_t kProcess = getpid();
  static const Inventory kFound = take_inventory();
  static const Inventory kForked{{}, "CUDA was started before this process was forked; start workers with spawn"};
  return kFound.gpus.empty() || getpid() == kProcess ? kFound : kForked;
}

std::string versions() {
  const auto dotted = [](int version) {
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  };
  int driver = 0;
  cudaDriverGetVersion(&driver);
  std::string text = "driver for CUDA " + dotted(driver) + ", built with CUDA " + dotted(CUDART_VERSION);
  if (!libraries().problem.empty()) return text;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    libraries().property(part, &number);
    text += (part == MAJOR_VERSION ? ", cuBLAS " : ".") + std::to_string(number);
  }
  return text;
}

void note_started() { started = true; }
bool has_started() { return started; }

int device_of(const void* pointer) {
  // The runtime's own query would start a context on device 0.
  if (inventory().gpus.empty() || !libraries().problem.empty()) return -1;
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  unsigned type = 0;
  int device = -1;
  const bool known =
      libraries().pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
      libraries().pointer_attribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) == CUDA_SUCCESS;
  return known && type == CU_MEMORYTYPE_DEVICE ? device : -1;
}

}  // namespace logis::kernels::cuda
