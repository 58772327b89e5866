// One backend's streams, cuBLAS handle, pinned buffers and scratch memory.
#pragma once

#include <cuda_fp16.h>

#include <array>
#include <functional>
#include <type_traits>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/memory.hpp"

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
};

class Session {
 public:
  explicit Session(const Settings& settings);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Settings& settings() const { return settings_; }
  std::string name() const { return "cuda:" + std::to_string(settings_.device); }
  cudaStream_t stream() const;
  cudaStream_t copy_stream() const;

  /// Runs `work` with this device current, and returns once the device has finished it.
  void run(const std::function<void()>& work) const;

  /// What is queued on `waiting` from now on runs after what is on `earlier` so far.
  void order(cudaStream_t earlier, cudaStream_t waiting) const;

  /// Marks a passing buffer, 0 or 1, as read once the work so far is done; and makes the copy stream wait for that.
  void mark_read(size_t buffer) const;
  void await_read(size_t buffer) const;

  /// c (rows x columns) = or += a * b, summed in float, or in double for double.
  template <class In, class Out>
  void gemm(size_t rows, size_t columns, size_t depth, GemmInput<In> a, GemmInput<In> b, Out* c,
            bool accumulate = false) const {
    const RealOf<In> alpha = 1;
    const RealOf<In> beta = accumulate ? 1 : 0;
    const auto operation = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    check(libraries().gemm(blas(), operation(a.transposed), operation(b.transposed), static_cast<int>(rows),
                           static_cast<int>(columns), static_cast<int>(depth), &alpha, a.values, type_of<In>(),
                           static_cast<int>(a.stride), b.values, type_of<In>(), static_cast<int>(b.stride), &beta, c,
                           type_of<Out>(), static_cast<int>(rows),
                           std::is_same_v<In, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "multiplying matrices");
  }

  /// The host array is free again on return.
  template <class T>
  T* upload(std::span<const T> values, DeviceBytes& to) const {
    T* on_device = to.reserve<T>(values.size());
    upload_bytes(on_device, values.data(), values.size_bytes());
    return on_device;
  }

  /// The host array is filled on return.
  template <class T>
  void download(const T* from, size_t count, T* to) {
    download_bytes(to, from, count * sizeof(T));
  }

  template <class T>
  T* zeros(size_t count, DeviceBytes& in) const {
    T* values = in.reserve<T>(count);
    check(cudaMemsetAsync(values, 0, count * sizeof(T), stream()), "clearing memory");
    return values;
  }

  static constexpr size_t kPinnedBytes = size_t{16} << 20U;

  /// Hands `fill` the next free pinned buffer. It must queue the buffer's copies on the copy stream.
  void stage(const std::function<void(std::byte*)>& fill);

  /// Takes `bytes` from the allowance for memory kept between passes, if that and the device have room for it
  /// and for `spare` more.
  bool claim_cache(size_t bytes, size_t spare = 0);
  void return_cache(size_t bytes) { cached_bytes_ -= bytes; }

  /// Gives large scratch back, for a session that may now sit idle.
  void trim();

  DeviceBytes tile;      ///< Scratch for a GEMM's output.
  DeviceBytes partials;  ///< Scratch for reductions.

 private:
  struct Handles;
  class Pool;

  template <class T>
  static constexpr cudaDataType type_of() {
    return sizeof(T) == 2 ? CUDA_R_16F : sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
  }

  cublasHandle_t blas() const;
  void upload_bytes(void* to, const void* from, size_t bytes) const;
  void download_bytes(void* to, const void* from, size_t bytes);

  Settings settings_;
  std::unique_ptr<Handles> handles_;
  size_t next_pinned_ = 0;
  size_t cached_bytes_ = 0;
};

}  // namespace logis::kernels::cuda
