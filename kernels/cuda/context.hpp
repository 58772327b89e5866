// What a process keeps for each GPU: streams, cuBLAS, pinned buffers and idle memory. They take a tenth of a second to
// make, so all jobs share them and take turns. They are never destroyed, since CUDA may be gone before static objects.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "kernels/cuda/memory.hpp"

namespace logis::kernels::cuda {

/// Where downloaded bytes go: runs of `run` bytes, `stride` apart.
struct Destination {
  std::byte* start;
  size_t run, stride;
  std::shared_ptr<void> owner;  ///< Null for a caller's array, which lasts only as long as the call.
};

/// Except for the pool, it is used with `mutex` held and the device current.
class Context {
 public:
  static constexpr size_t kPinnedBytes = size_t{8} << 20U;

  static Context& of(int device);

  /// Makes whatever is missing, so that it serves again after a failure or a release.
  void start();

  /// Gives back the pinned buffers, cuBLAS's workspace and the idle memory.
  void release();

  cudaStream_t stream() const { return stream_; }
  cudaStream_t copy_stream() const { return copy_stream_; }
  cublasHandle_t blas() const { return blas_; }

  /// What is queued on `waiting` from now on runs after what is on `earlier` so far.
  void order(cudaStream_t earlier, cudaStream_t waiting) const;

  /// Marks a passing buffer, 0 or 1, as read once the work so far is done; and makes the copy stream wait for that.
  void mark_read(size_t buffer) const;
  void await_read(size_t buffer) const;

  /// Has `fill` write the next free pinned buffer, and queues its copy on the copy stream.
  void stage(std::byte* to, size_t bytes, const std::function<void(std::byte*)>& fill);

  /// Queues a download. Earlier ones may be delivered meanwhile, which keeps the device busy during a long one.
  void fetch(const std::byte* from, size_t bytes, const Destination& to, int threads);

  /// Delivers every download. The stream must have finished.
  void deliver(int threads);

  /// After an error: waits for the queued work, which may use the caller's arrays, and drops the downloads to them.
  void abandon();

  std::recursive_mutex mutex;
  MemoryPool pool;

 private:
  struct Delivery {
    size_t pinned_offset, offset, bytes;
    Destination to;
  };

  struct Pinned {
    std::byte* bytes = nullptr;
    cudaEvent_t copied = nullptr;
    size_t used = 0;
    std::vector<Delivery> deliveries;

    void deliver(int threads);
  };

  explicit Context(int device) : pool(device) {}

  cudaStream_t stream_ = nullptr;
  cudaStream_t copy_stream_ = nullptr;
  cublasHandle_t blas_ = nullptr;
  cudaEvent_t ordering_ = nullptr;
  std::array<cudaEvent_t, 2> read_{};
  std::array<Pinned, 3> up_;
  std::array<Pinned, 2> down_;
  size_t next_up_ = 0;
  size_t current_down_ = 0;
};

}  // namespace logis::kernels::cuda
