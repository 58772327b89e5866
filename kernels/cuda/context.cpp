#include "kernels/cuda/context.hpp"

#include <cstring>
#include <map>
#include <utility>

#include "kernels/cuda/backend.hpp"
#include "kernels/parallel.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kBytesInDeliveryTask = size_t{128} << 10U;
constexpr size_t kDownloadAlignment = 64;

struct Registry {
  std::mutex mutex;
  std::map<int, Context*> contexts;
};

Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

void make_event(cudaEvent_t& event) {
  if (event == nullptr) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
}

}  // namespace

Context& Context::of(int device) {
  const std::scoped_lock lock(registry().mutex);
  Context*& context = registry().contexts[device];
  if (context == nullptr) context = new Context(device);
  return *context;
}

void Context::start() {
  if (blas_ != nullptr) return;
  for (cudaStream_t* each : {&stream_, &copy_stream_}) {
    if (*each == nullptr) check(cudaStreamCreateWithFlags(each, cudaStreamNonBlocking), "making a stream");
  }
  for (cudaEvent_t* each : {&ordering_, &read_.front(), &read_.back()}) make_event(*each);
  for (const std::span<Pinned> ring : {std::span<Pinned>(up_), std::span<Pinned>(down_)}) {
    for (Pinned& pinned : ring) {
      make_event(pinned.copied);
      if (pinned.bytes == nullptr)
        check(cudaMallocHost(reinterpret_cast<void**>(&pinned.bytes), kPinnedBytes), "pinning host memory");
    }
  }
  cublasHandle_t blas = nullptr;
  check(libraries().create(&blas), "starting");
  check(libraries().set_stream(blas, stream_), "setting its stream");
  // With CUBLAS_COMPUTE_32F this rules out TF32, and sums in half precision.
  check(libraries().set_math_mode(blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "setting its precision");
  blas_ = blas;
  note_started();
}

void Context::release() {
  abandon();
  pool.free_idle();
  if (blas_ != nullptr) libraries().destroy(std::exchange(blas_, nullptr));
  for (const std::span<Pinned> ring : {std::span<Pinned>(up_), std::span<Pinned>(down_)}) {
    for (Pinned& pinned : ring) cudaFreeHost(std::exchange(pinned.bytes, nullptr));
  }
}

void Context::order(cudaStream_t earlier, cudaStream_t waiting) const {
  check(cudaEventRecord(ordering_, earlier), "ordering streams");
  check(cudaStreamWaitEvent(waiting, ordering_, 0), "ordering streams");
}

void Context::mark_read(size_t buffer) const { check(cudaEventRecord(read_[buffer], stream_), "ordering streams"); }

void Context::await_read(size_t buffer) const {
  check(cudaStreamWaitEvent(copy_stream_, read_[buffer], 0), "ordering streams");
}

void Context::stage(std::byte* to, size_t bytes, const std::function<void(std::byte*)>& fill) {
  const Pinned& pinned = up_[next_up_++ % up_.size()];
  check(cudaEventSynchronize(pinned.copied), "copying to it");
  fill(pinned.bytes);
  check(cudaMemcpyAsync(to, pinned.bytes, bytes, cudaMemcpyHostToDevice, copy_stream_), "copying to it");
  check(cudaEventRecord(pinned.copied, copy_stream_), "copying to it");
}

void Context::fetch(const std::byte* from, size_t bytes, const Destination& to, int threads) {
  for (size_t done = 0; done < bytes;) {
    if (down_[current_down_].used == kPinnedBytes) {
      check(cudaEventRecord(down_[current_down_].copied, stream_), "copying from it");
      current_down_ = 1 - current_down_;
      check(cudaEventSynchronize(down_[current_down_].copied), "computing");
      down_[current_down_].deliver(threads);
    }
    Pinned& pinned = down_[current_down_];
    const size_t length = std::min(bytes - done, kPinnedBytes - pinned.used);
    check(cudaMemcpyAsync(pinned.bytes + pinned.used, from + done, length, cudaMemcpyDeviceToHost, stream_),
          "copying from it");
    pinned.deliveries.push_back({pinned.used, done, length, to});
    pinned.used += round_up(length, kDownloadAlignment);
    done += length;
  }
}

// The driver's own staging has one thread, and would fault the destination's pages in one by one.
void Context::Pinned::deliver(int threads) {
  for (const Delivery& delivery : deliveries) {
    const Destination& to = delivery.to;
    parallel_ranges(threads, delivery.bytes, kBytesInDeliveryTask, [&](size_t first, size_t count) {
      for (const size_t end = first + count; first < end;) {
        const size_t offset = delivery.offset + first;
        const size_t length = std::min(end - first, to.run - offset % to.run);
        std::memcpy(to.start + offset / to.run * to.stride + offset % to.run, bytes + delivery.pinned_offset + first,
                    length);
        first += length;
      }
    });
  }
  deliveries.clear();
  used = 0;
}

void Context::deliver(int threads) {
  for (Pinned& pinned : down_) pinned.deliver(threads);
}

void Context::abandon() {
  for (cudaStream_t each : {copy_stream_, stream_}) {
    if (each != nullptr) cudaStreamSynchronize(each);
  }
  for (Pinned& pinned : down_) std::erase_if(pinned.deliveries, [](const Delivery& each) { return !each.to.owner; });
  deliver(1);
}

void release_memory() {
  std::unique_lock listing(registry().mutex);
  const std::map<int, Context*> contexts = registry().contexts;
  listing.unlock();
  for (const auto& [device, context] : contexts) {
    const std::scoped_lock lock(context->mutex);
    const DeviceGuard guard(device);
    context->release();
  }
}

std::shared_ptr<double> make_array(int device, size_t count, const double* initial) {
  const DeviceGuard guard(device);
  check(guard.status(), "becoming current");
  // Not from the pool: the caller may use it on any stream, so freeing it must wait for them all.
  void* values = nullptr;
  check(cudaMalloc(&values, std::max<size_t>(count, 1) * sizeof(double)), "allocating an array");
  std::shared_ptr<double> array(static_cast<double*>(values), [device](double* start) {
    const DeviceGuard owner(device);
    cudaFree(start);
  });
  if (initial != nullptr) {
    check(cudaMemcpyAsync(values, initial, count * sizeof(double), cudaMemcpyHostToDevice, nullptr), "copying to it");
    check(cudaStreamSynchronize(nullptr), "copying to it");
  }
  return array;
}

}  // namespace logis::kernels::cuda
