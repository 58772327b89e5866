#include "kernels/cuda/session.hpp"

#include <cstring>
#include <mutex>

#include "kernels/parallel.hpp"

namespace logis::kernels::cuda {

namespace {

size_t free_memory() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring its free memory");
  return free;
}

}  // namespace

struct Session::Handles {
  int device = 0;
  cudaStream_t stream = nullptr;
  cudaStream_t copy_stream = nullptr;
  cublasHandle_t blas = nullptr;
  cudaEvent_t ordering = nullptr;
  std::array<cudaEvent_t, 2> read{};
  std::array<cudaEvent_t, 2> copied{};
  std::array<void*, 2> pinned{};

  /// Makes whatever is still missing, so that handles left incomplete by a failure serve again.
  void complete() {
    for (cudaStream_t* each : {&stream, &copy_stream}) {
      if (*each == nullptr) check(cudaStreamCreateWithFlags(each, cudaStreamNonBlocking), "making a stream");
    }
    for (cudaEvent_t* each : {&ordering, &read.front(), &read.back(), &copied.front(), &copied.back()}) {
      if (*each == nullptr) check(cudaEventCreateWithFlags(each, cudaEventDisableTiming), "making an event");
    }
    for (void*& each : pinned) {
      if (each == nullptr) check(cudaMallocHost(&each, kPinnedBytes), "pinning host memory");
    }
    if (blas == nullptr) check(libraries().create(&blas), "starting");
    check(libraries().set_stream(blas, stream), "setting its stream");
    // With CUBLAS_COMPUTE_32F this rules out TF32, and sums in half precision.
    check(libraries().set_math_mode(blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "setting its precision");
    note_started();
  }
};

/// Handles cost a tenth of a second to make, so they are reused, and left to the end of the process: by the time
/// static objects are destroyed, CUDA may be gone.
class Session::Pool {
 public:
  static std::unique_ptr<Handles> take(int device) {
    const std::scoped_lock lock(instance().mutex_);
    auto& idle = instance().idle_;
    const auto found = std::find_if(idle.begin(), idle.end(), [&](const auto& each) { return each->device == device; });
    if (found == idle.end()) return std::make_unique<Handles>(Handles{device});
    std::unique_ptr<Handles> handles = std::move(*found);
    idle.erase(found);
    return handles;
  }

  static void give(std::unique_ptr<Handles> handles) {
    const std::scoped_lock lock(instance().mutex_);
    instance().idle_.push_back(std::move(handles));
  }

 private:
  static Pool& instance() {
    static Pool* const kPool = new Pool;
    return *kPool;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Handles>> idle_;
};

Session::Session(const Settings& settings) : settings_(settings), handles_(Pool::take(settings.device)) {
  const DeviceGuard guard(settings.device);
  try {
    check(guard.status(), "starting");
    handles_->complete();
  } catch (...) {
    Pool::give(std::move(handles_));
    throw;
  }
}

Session::~Session() { Pool::give(std::move(handles_)); }

cudaStream_t Session::stream() const { return handles_->stream; }
cudaStream_t Session::copy_stream() const { return handles_->copy_stream; }
cublasHandle_t Session::blas() const { return handles_->blas; }

void Session::run(const std::function<void()>& work) const {
  const DeviceGuard guard(settings_.device);
  check(guard.status(), "becoming current");
  try {
    work();
  } catch (...) {
    // Queued work may still use the caller's arrays.
    cudaStreamSynchronize(copy_stream());
    cudaStreamSynchronize(stream());
    throw;
  }
  check(cudaStreamSynchronize(stream()), "computing");
}

void Session::order(cudaStream_t earlier, cudaStream_t waiting) const {
  check(cudaEventRecord(handles_->ordering, earlier), "ordering streams");
  check(cudaStreamWaitEvent(waiting, handles_->ordering, 0), "ordering streams");
}

void Session::mark_read(size_t buffer) const {
  check(cudaEventRecord(handles_->read[buffer], stream()), "ordering streams");
}

void Session::await_read(size_t buffer) const {
  check(cudaStreamWaitEvent(copy_stream(), handles_->read[buffer], 0), "ordering streams");
}

void Session::stage(const std::function<void(std::byte*)>& fill) {
  const size_t slot = next_pinned_++ % 2;
  check(cudaEventSynchronize(handles_->copied[slot]), "copying to it");
  fill(static_cast<std::byte*>(handles_->pinned[slot]));
  check(cudaEventRecord(handles_->copied[slot], copy_stream()), "copying to it");
}

void Session::upload_bytes(void* to, const void* from, size_t bytes) const {
  // From pageable memory, this returns once the driver has its own copy.
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream()), "copying to it");
}

void Session::download_bytes(void* to, const void* from, size_t bytes) {
  // The driver's own staging has one thread, and would fault the destination's pages in one by one.
  constexpr size_t kPiece = size_t{256} << 10U;
  check(cudaEventSynchronize(handles_->copied[0]), "copying to it");
  const auto* pinned = static_cast<const std::byte*>(handles_->pinned[0]);
  for (size_t done = 0; done < bytes; done += kPinnedBytes) {
    const size_t length = std::min(kPinnedBytes, bytes - done);
    check(cudaMemcpyAsync(handles_->pinned[0], static_cast<const std::byte*>(from) + done, length,
                          cudaMemcpyDeviceToHost, stream()),
          "copying from it");
    check(cudaStreamSynchronize(stream()), "computing");
    parallel_ranges(settings_.threads, length, kPiece, [&](size_t first, size_t count) {
      std::memcpy(static_cast<std::byte*>(to) + done + first, pinned + first, count);
    });
  }
}

void Session::trim() {
  for (DeviceBytes* scratch : {&tile, &partials}) scratch->trim();
}

bool Session::claim_cache(size_t bytes, size_t spare) {
  if (bytes + spare > settings_.cache_bytes - cached_bytes_) return false;
  const size_t working_room = 8 * settings_.stripe_bytes + 4 * settings_.tile_bytes;
  if (free_memory() < bytes + spare + working_room) return false;
  cached_bytes_ += bytes;
  return true;
}

size_t free_bytes(int device) {
  size_t free = 0;
  Session({device}).run([&] { free = free_memory(); });
  return free;
}

std::shared_ptr<double> make_array(int device, size_t count, const double* initial) {
  const DeviceGuard guard(device);
  check(guard.status(), "becoming current");
  const auto memory = std::make_shared<DeviceBytes>();
  auto* values = memory->reserve<double>(std::max<size_t>(count, 1));
  if (initial != nullptr) {
    check(cudaMemcpyAsync(values, initial, count * sizeof(double), cudaMemcpyHostToDevice, nullptr), "copying to it");
    check(cudaStreamSynchronize(nullptr), "copying to it");
  }
  return {memory, memory->as<double>()};
}

}  // namespace logis::kernels::cuda
