// Choosing a device and the threads for a job.
#pragma once

#include "kernels/backend.hpp"
#include "logis/error.hpp"
#include "logis/options.hpp"

namespace logis::host {

/// A job's size, for guessing which device finishes it first.
struct Work {
  double pairs = 0;  ///< Dot products of a row and a stored draw, in 16-bit products or their equivalent.
  double width = 0;
  double bytes = 0;    ///< To be copied to a GPU.
  double calls = 0;    ///< Round trips to it.
  double doubles = 0;  ///< Multiply-adds that it must do in double, whatever the precision.

  /// Beyond its dot product, a pair costs as much as this many more terms of it.
  static constexpr double kPairOverhead = 40;

  double products() const { return pairs * (width + kPairOverhead); }
};

/// Making, weighing and summarising a draw costs as much as this many rows.
inline constexpr double kRowsLikeADraw = 300;

/// Round trips to a GPU in one run of importance sampling, and passes of Newton's method before it.
inline constexpr double kCallsInSampling = 30;
inline constexpr double kUsualNewtonPasses = 6;

inline constexpr int kCpu = -1;
inline constexpr int kMostThreads = 1024;

inline Compute on_cpu(Compute compute) {
  compute.device = "cpu";
  return compute;
}

/// The GPU to use, or kCpu. `on_device` is one of the job's arrays if they are on a GPU, else null.
int choose_device(const Compute& compute, const Work& work, const void* on_device = nullptr);

/// The same, with no more threads than the work repays the waking of.
Compute trim_threads(Compute compute, const Work& work);

std::unique_ptr<kernels::Backend> make_backend(const Compute& compute, int device);

/// Whether the CPU should finish a job whose GPU has failed. Data on a GPU demand that GPU.
bool may_fall_back(const Compute& compute, const void* on_device = nullptr);

/// Tells the caller that the CPU takes over.
Notice announce_fallback(const Compute& compute, std::string_view cause);

/// Returns `job(compute, notice)`. If its GPU fails and it may fall back, it is run again for the CPU, with a notice.
template <class Job>
auto with_fallback(const Compute& compute, const void* on_device, const Job& job) {
  try {
    return job(compute, std::optional<Notice>());
  } catch (const DeviceError& error) {
    if (!may_fall_back(compute, on_device)) throw;
    return job(on_cpu(compute), std::optional(announce_fallback(compute, error.marked())));
  }
}

/// Throws if the device is misspelt or the threads are out of range. Does not start CUDA.
void validate(const Compute& compute);

}  // namespace logis::host
