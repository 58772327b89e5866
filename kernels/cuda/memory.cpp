#include "kernels/cuda/memory.hpp"

#include <algorithm>
#include <bit>

#include "kernels/cuda/backend.hpp"
#include "logis/error.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kMemoryPerIdleByte = 8;
constexpr size_t kMostIdleBlocks = 2048;

/// Eight sizes to each doubling, so that similar jobs share blocks and none wastes over an eighth.
size_t size_class(size_t bytes) {
  constexpr size_t kAlignment = 256;
  return round_up(std::max<size_t>(bytes, 1), std::max(std::bit_floor(bytes) / 8, kAlignment));
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that a later call does not report it again
  throw DeviceError(status == cudaErrorMemoryAllocation ? ErrorKind::out_of_memory : ErrorKind::machine,
                    std::string("the GPU failed while ") + action + ": " + cudaGetErrorString(status));
}

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw DeviceError(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::out_of_memory : ErrorKind::machine,
                    std::string("cuBLAS failed while ") + action + ", with status " + std::to_string(status));
}

MemoryPool::MemoryPool(int device)
    : device_(device),
      most_idle_bytes_(inventory().gpus.at(static_cast<size_t>(device)).memory_bytes / kMemoryPerIdleByte) {}

std::shared_ptr<void> MemoryPool::take(size_t bytes) {
  Block block{nullptr, size_class(bytes)};
  {
    const std::scoped_lock lock(mutex_);
    const auto found =
        std::find_if(idle_.rbegin(), idle_.rend(), [&](Block idle) { return idle.bytes == block.bytes; });
    if (found != idle_.rend()) {
      block = *found;
      idle_.erase(std::next(found).base());
      idle_bytes_ -= block.bytes;
    }
  }
  if (block.start == nullptr && cudaMalloc(&block.start, block.bytes) != cudaSuccess) {
    cudaGetLastError();
    free_idle();
    check(cudaMalloc(&block.start, block.bytes),
          ("allocating " + std::to_string(divide_up(bytes, 1U << 20U)) + " MiB").c_str());
  }
  return {block.start, [this, block](void* /*start*/) { give_back(block); }};
}

size_t MemoryPool::idle_bytes() {
  const std::scoped_lock lock(mutex_);
  return idle_bytes_;
}

void MemoryPool::give_back(Block block) {
  {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
  }
  free_down_to(most_idle_bytes_, kMostIdleBlocks);
}

void MemoryPool::free_down_to(size_t bytes, size_t blocks) {
  const std::scoped_lock lock(mutex_);
  while (idle_bytes_ > bytes || idle_.size() > blocks) {
    const DeviceGuard guard(device_);
    cudaFree(idle_.front().start);
    idle_bytes_ -= idle_.front().bytes;
    idle_.pop_front();
  }
}

}  // namespace logis::kernels::cuda
