#include "host/base/devices.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <charconv>

#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cuda/backend.hpp"
#include "logis/devices.hpp"

namespace logis {
namespace {

constexpr size_t kLeastFreeGpuBytes = size_t{1} << 30U;

// What a limit on memory is divided by, for each use of it.
constexpr size_t kCpuCacheDivisor = 4;
constexpr size_t kGpuCacheDivisor = 2;
constexpr size_t kStripeDivisor = 32;
constexpr size_t kTileDivisor = 8;

constexpr double kAddressShareForThreads = 0.25;

constexpr int kAnyGpu = -2;
constexpr int kAnyDevice = -3;

// Rough rates; only their ratios matter, and only near the break-even point.
constexpr double kLeastProductsInThread = 2.4e8;
constexpr double kFusedProductsInCycle = 300;  // on one multiprocessor
constexpr double kTiledProductsInCycle = 100;
constexpr double kFloatsInCycle = 32;
constexpr double kDoublesInPair = 120;  // beyond its dot product, with --precision double
constexpr double kCpuDoubleSlowdown = 4;
constexpr double kGpuBytesPerSecond = 2e10;
constexpr double kGpuCallSeconds = 1.5e-4;
constexpr double kCudaStartSeconds = 0.6;  // the context, cuBLAS and pinned buffers

int parse_device(const std::string& name) {
  if (name == "auto") return kAnyDevice;
  if (name == "cpu") return host::kCpu;
  if (name == "cuda") return kAnyGpu;
  int index = -1;
  const char* end = name.data() + name.size();
  if (!name.starts_with("cuda:") || std::from_chars(name.data() + 5, end, index).ptr != end || index < 0) {
    host::refuse("{} must be auto, cpu, cuda or cuda:N, not {}", host::option("device"), quote(name));
  }
  return index;
}

/// The index of the wanted GPU if it is usable; otherwise kCpu, and why not.
int find_gpu(int wanted, std::string& problem) {
  const kernels::cuda::Inventory& inventory = kernels::cuda::inventory();
  problem =
      inventory.gpus.empty() ? inventory.problem : "this machine has " + host::count_of(inventory.gpus.size(), "GPU");
  for (const kernels::cuda::Gpu& gpu : inventory.gpus) {
    if (wanted >= 0 && wanted != gpu.index) continue;
    if (gpu.problem.empty()) return gpu.index;
    problem = gpu.problem;
  }
  return host::kCpu;
}

/// On a GPU whose rates are these.
double gpu_seconds(const Compute& compute, const host::Work& work, const kernels::cuda::Gpu& gpu) {
  const bool fuses = gpu.compute_capability >= 80 && compute.kernel != Kernel::gemm;
  const bool in_double = compute.precision == Precision::float64;
  const double doubles = work.doubles + (in_double ? work.pairs * (work.width + kDoublesInPair) : 0);
  const double cycles = (in_double ? 0 : work.products() / (fuses ? kFusedProductsInCycle : kTiledProductsInCycle)) +
                        doubles * gpu.double_slowdown / kFloatsInCycle;
  return cycles / gpu.cycles_per_second + work.bytes / kGpuBytesPerSecond + work.calls * kGpuCallSeconds;
}

/// A listed GPU may still be full, or held by another process.
bool has_room(int gpu) {
  try {
    return kernels::cuda::free_bytes(gpu) >= kLeastFreeGpuBytes;
  } catch (const Error&) {
    return false;
  }
}

/// The device that should finish first.
int fastest_device(const Compute& compute, const host::Work& work) {
  const double slowdown = compute.precision == Precision::float64 ? kCpuDoubleSlowdown : 1;
  double least = slowdown * work.products() / kernels::cpu::products_per_second() / thread_count(compute.threads);
  if (!kernels::cuda::has_started()) least -= kCudaStartSeconds;
  // Listing the GPUs starts the driver, so a job that no card could speed up does not ask.
  const kernels::cuda::Gpu best_card{.compute_capability = 90, .cycles_per_second = 3e11, .double_slowdown = 2};
  if (least <= gpu_seconds(compute, work, best_card)) return host::kCpu;
  int fastest = host::kCpu;
  for (const kernels::cuda::Gpu& gpu : kernels::cuda::inventory().gpus) {
    const double seconds = gpu_seconds(compute, work, gpu);
    if (gpu.problem.empty() && seconds < least && has_room(gpu.index)) {
      least = seconds;
      fastest = gpu.index;
    }
  }
  return fastest;
}

}  // namespace

std::string cuda_versions() { return kernels::cuda::versions(); }

void release_gpu_memory() { kernels::cuda::release_memory(); }

const char* version() { return LOGIS_VERSION; }

int thread_count(int requested) {
  // A child of fork has none of OpenMP's threads, and would wait for them for ever.
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  const double affordable =
      host::spare_address_space().value_or(HUGE_VAL) * kAddressShareForThreads / host::kWorkingSpace;
  return static_cast<int>(std::clamp<double>(affordable, 1, requested > 0 ? requested : omp_get_max_threads()));
}

std::shared_ptr<double> make_device_array(int device, size_t count, const double* initial) {
  return kernels::cuda::make_array(host::choose_device({fmt::format("cuda:{}", device)}, {}), count, initial);
}

std::vector<Device> devices() {
  std::vector<Device> found{{"cpu",
                             fmt::format("{}, {}", host::count_of(static_cast<size_t>(thread_count(0)), "thread"),
                                         kernels::cpu::instruction_set()),
                             true, "", static_cast<size_t>(host::memory_limit({}))}};
  const kernels::cuda::Inventory& inventory = kernels::cuda::inventory();
  if (inventory.gpus.empty()) found.push_back({"cuda", "", false, inventory.problem});
  for (const kernels::cuda::Gpu& gpu : inventory.gpus) {
    found.push_back({fmt::format("cuda:{}", gpu.index),
                     fmt::format("{}, compute capability {:.1f}", gpu.name, gpu.compute_capability / 10.0),
                     gpu.problem.empty(), gpu.problem, gpu.memory_bytes});
  }
  return found;
}

namespace host {

void validate(const Compute& compute) {
  parse_device(compute.device);
  if (compute.threads < 0 || compute.threads > kMostThreads)
    refuse("{} must be from 0 to {}", host::option("threads"), kMostThreads);
}

int choose_device(const Compute& compute, const Work& work, const void* on_device) {
  int wanted = parse_device(compute.device);
  if (on_device != nullptr) {
    const int owner = kernels::cuda::device_of(on_device);
    if (owner < 0) refuse("the data are said to be in device memory, but no GPU holds them");
    if (wanted >= kCpu && wanted != owner)
      refuse("the data are on cuda:{}, but {} is {}", owner, host::option("device"), compute.device);
    wanted = owner;
  }
  if (wanted == kCpu) return kCpu;
  if (wanted == kAnyDevice) return fastest_device(compute, work);
  std::string problem;
  const int found = find_gpu(wanted, problem);
  if (found == kCpu) {
    throw Error(ErrorKind::machine,
                fmt::format("{} {} cannot be used: {}", host::option("device"), compute.device, problem));
  }
  return found;
}

Compute trim_threads(Compute compute, const Work& work) {
  const double products = work.products();
  compute.threads = static_cast<int>(
      std::clamp(products / kLeastProductsInThread, 1.0, static_cast<double>(thread_count(compute.threads))));
  return compute;
}

std::unique_ptr<kernels::Backend> make_backend(const Compute& compute, int device) {
  const int threads = thread_count(compute.threads);
  if (device == kCpu)
    return kernels::cpu::make_backend(threads, static_cast<size_t>(memory_limit(compute) / kCpuCacheDivisor));
  kernels::cuda::Settings settings{device, threads, compute.kernel != Kernel::gemm};
  if (compute.memory_bytes > 0) {
    settings.cache_bytes = compute.memory_bytes / kGpuCacheDivisor;
    settings.stripe_bytes = std::min(settings.stripe_bytes, compute.memory_bytes / kStripeDivisor);
    settings.tile_bytes = std::min(settings.tile_bytes, compute.memory_bytes / kTileDivisor);
  }
  return kernels::cuda::make_backend(settings);
}

bool may_fall_back(const Compute& compute, const void* on_device) {
  return parse_device(compute.device) == kAnyDevice && on_device == nullptr;
}

Notice announce_fallback(const Compute& compute, std::string_view cause) {
  Notice told =
      notice(NoticeCode::cpu_took_over, "the CPU took over, because {}; 'logis devices --check' tests the GPU", cause);
  if (compute.on_fallback) compute.on_fallback(told);
  return told;
}

}  // namespace host
}  // namespace logis
