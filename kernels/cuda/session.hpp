// One backend's use of a GPU: its memory, its copies both ways, and the checks that the host still has to make.
#pragma once

#include <cuda_fp16.h>

#include <optional>
#include <random>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/context.hpp"

namespace logis::kernels::cuda {

/// The type in which products of an operand are summed.
template <class Operand>
using RealOf = std::conditional_t<std::is_same_v<Operand, double>, double, float>;

/// Column-major, `stride` between columns.
template <class T>
struct GemmInput {
  const T* values;
  size_t stride;
  bool transposed = false;
  size_t batch_stride = 0;

  GemmInput<void> untyped() const { return {values, stride, transposed, batch_stride}; }
};

/// Host values that are filled in by the next `Session::wait`.
template <class T>
using Fetched = std::shared_ptr<std::vector<T>>;

struct Range {
  size_t first, count;
};

class Session {
 public:
  explicit Session(const Settings& settings);

  const Settings& settings() const { return settings_; }
  std::string name() const { return "cuda:" + std::to_string(settings_.device); }
  Context& context() const { return context_; }
  cudaStream_t stream() const { return context_.stream(); }

  /// Runs `work` on its turn, with this device current. Everything below must be called from such work.
  template <class Work>
  auto run(const Work& work) {
    const std::scoped_lock turn(context_.mutex);
    const DeviceGuard guard(settings_.device);
    check(guard.status(), "starting");
    try {
      context_.start();
      return work();
    } catch (...) {
      abandon();
      throw;
    }
  }

  template <class T>
  Array<T> make(size_t rows, size_t columns = 1) const {
    return {context_.pool.take(rows * columns * sizeof(T)), rows, columns};
  }

  template <class T>
  Array<T> zeros(size_t rows, size_t columns = 1) const {
    Array<T> cells = make<T>(rows, columns);
    check(cudaMemsetAsync(cells.values, 0, cells.size() * sizeof(T), stream()), "clearing memory");
    return cells;
  }

  /// Each of `batches` products a * b (rows x columns) goes to c in turn. Sums are in float, or in double for double.
  template <class In, class Out>
  void gemm(size_t rows, size_t columns, size_t depth, GemmInput<In> a, GemmInput<In> b, Out* c,
            size_t batches = 1) const {
    const GemmShape shape{rows, columns, depth, batches, type_of<In>(), type_of<Out>()};
    multiply(shape, a.untyped(), b.untyped(), c);
  }

  /// The host array is free again on return.
  template <class T>
  Array<T> upload(std::span<const T> values) {
    return {upload_bytes(std::as_bytes(values)), values.size()};
  }

  /// Uploads through pinned buffers on the copy stream, which must already wait for the last use of `to`. Chunk i ends
  /// at `ends[i]`, a multiple of eight; `fill(i, out)` writes all its bytes, on any thread.
  void stream_up(std::byte* to, std::span<const size_t> ends, const std::function<void(size_t, std::byte*)>& fill);

  /// Queues a download of cells that have no gaps. `to` must last until the next wait.
  template <class T>
  void fetch(const T* from, Cells<std::remove_const_t<T>> to, std::shared_ptr<void> owner = nullptr) {
    context_.fetch(
        reinterpret_cast<const std::byte*>(from), to.size() * sizeof(T),
        {reinterpret_cast<std::byte*>(to.values), to.rows * sizeof(T), to.stride * sizeof(T), std::move(owner)},
        settings_.threads);
  }

  template <class T>
  Fetched<std::remove_const_t<T>> fetch(const Cells<T>& from) {
    auto values = std::make_shared<std::vector<std::remove_const_t<T>>>(from.size());
    fetch(from.values, {values->data(), from.size()}, values);
    return values;
  }

  /// Has the next wait call `check`, once what was fetched is here. The check throws if it disagrees.
  void then(std::function<void()> check) { checks_.push_back(std::move(check)); }

  /// Waits for the device, delivers what was fetched, and makes the checks. `waiting`, if given, does the waiting.
  void wait(const std::function<void()>& waiting = nullptr);

  /// Up to `length` adjacent items out of `count`, for a check. Edges go wrong most, so the last come up often.
  Range pick(size_t count, size_t length = 1);
  std::uint64_t random_word() { return random_(); }

  double check_seconds() const { return check_seconds_; }

  /// Takes `bytes` from the allowance for memory kept between passes, if that and the device have room for it
  /// and for `spare` more.
  bool claim_cache(size_t bytes, size_t spare = 0);
  void return_cache(size_t bytes) { cached_bytes_ -= bytes; }

 private:
  struct GemmShape {
    size_t rows, columns, depth, batches;
    cudaDataType input, output;
  };

  template <class T>
  static constexpr cudaDataType type_of() {
    return sizeof(T) == 2 ? CUDA_R_16F : sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
  }

  void multiply(const GemmShape& shape, GemmInput<void> a, GemmInput<void> b, void* c) const;
  std::shared_ptr<void> upload_bytes(std::span<const std::byte> bytes);
  void add_device_checksum(const std::byte* start, size_t bytes);
  void abandon();

  Settings settings_;
  Context& context_;
  std::vector<std::function<void()>> checks_;
  std::mt19937_64 random_;  // NOLINT(cert-msc32-c, cert-msc51-cpp): a run must repeat
  double check_seconds_ = 0;
  Array<std::uint64_t> device_checksums_;  ///< Of the uploads since the last wait.
  std::uint64_t host_checksum_ = 0;
  size_t cached_bytes_ = 0;
  std::optional<size_t> device_room_;
};

}  // namespace logis::kernels::cuda
