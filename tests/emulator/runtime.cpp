// The part of the CUDA runtime that the backend calls.
#include <cstdio>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "tests/emulator/emulator.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): CUDA's own names
struct CUstream_st {
  std::deque<std::function<void()>> queue;
  size_t finished = 0;

  size_t queued() const { return finished + queue.size(); }

  void finish(size_t count) {
    while (finished < count) {
      const std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      ++finished;
      work();
    }
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  size_t count = 0;
};

namespace logis::emulator {
namespace {

struct Allocation {
  size_t bytes;
  int device;  // -1 for pinned host memory
};

struct State {
  std::recursive_mutex mutex;
  std::list<CUstream_st> streams{1};
  std::list<CUevent_st> events;
  std::map<char*, Allocation, std::greater<>> allocations;
  size_t allocated = 0;
  size_t capacity = kDefaultMemoryBytes;
  bool is_first_device_usable = true;
  Counts counts;
};

State& state() {
  static State* const kState = new State;
  return *kState;
}

thread_local int device = 0;

auto lock() { return std::unique_lock(state().mutex); }

CUstream_st& stream_of(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy ? state().streams.front() : *stream;
}

const Allocation* find(const void* start, size_t bytes) {
  char* address = static_cast<char*>(const_cast<void*>(start));
  const auto found = state().allocations.lower_bound(address);
  return found != state().allocations.end() && address + bytes <= found->first + found->second.bytes ? &found->second
                                                                                                     : nullptr;
}

cudaError_t allocate(void** pointer, size_t bytes, int owner) {
  const auto held = lock();
  if (owner >= 0 && state().allocated + bytes > state().capacity) return cudaErrorMemoryAllocation;
  *pointer = ::operator new(bytes, std::align_val_t(256));
  if (owner >= 0) std::memset(*pointer, 0xff, bytes);
  state().allocated += owner >= 0 ? bytes : 0;
  state().counts.pinned_bytes += owner < 0 ? bytes : 0;
  state().counts.allocations += owner >= 0 ? 1 : 0;
  state().allocations[static_cast<char*>(*pointer)] = {bytes, owner};
  return cudaSuccess;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const auto held = lock();
  stream_of(stream).queue.push_back(std::move(work));
}

std::vector<std::span<std::uint32_t>> device_memory() {
  std::vector<std::span<std::uint32_t>> blocks;
  for (const auto& [start, allocation] : state().allocations) {
    if (allocation.device >= 0) blocks.emplace_back(reinterpret_cast<std::uint32_t*>(start), allocation.bytes / 4);
  }
  return blocks;
}

}  // namespace

void fail(const char* what) {
  std::fprintf(stderr, "emulated GPU: %s\n", what);
  std::abort();
}

void enqueue_work(cudaStream_t stream, const char* name, std::function<void()> work) {
  const auto held = lock();
  if (!is_faulty(name)) return enqueue(stream, std::move(work));
  enqueue(stream, [work = std::move(work)] { run_spoilt(device_memory(), work); });
}

void require_allocated(const void* start, size_t bytes) {
  const auto held = lock();
  const Allocation* allocation = find(start, bytes);
  if (allocation == nullptr || allocation->device != device) fail("an access outside the current device's memory");
}

int owner_of(const void* pointer) {
  const auto held = lock();
  const Allocation* allocation = find(pointer, 1);
  return allocation != nullptr ? allocation->device : -1;
}

int current_device() { return device; }
const Counts& counts() { return state().counts; }
size_t allocated_bytes() { return state().allocated; }
void set_first_device_usable(bool usable) { state().is_first_device_usable = usable; }
void set_memory_bytes(size_t bytes) { state().capacity = bytes; }

}  // namespace logis::emulator

using namespace logis::emulator;

/// For the benchmark that counts.
extern "C" [[gnu::visibility("default")]] const Counts* logis_emulator_counts() { return &counts(); }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "an error";
}
cudaError_t cudaDriverGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) { return *count = 2, cudaSuccess; }
cudaError_t cudaGetDevice(int* index) { return *index = device, cudaSuccess; }
cudaError_t cudaSetDevice(int index) { return device = index, cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  *properties = {};
  std::string("Emulated GPU").copy(properties->name, 255);
  properties->major = index == 0 ? 9 : 7;
  properties->minor = index == 0 ? 0 : 5;
  properties->multiProcessorCount = index == 0 ? 132 : 40;
  properties->totalGlobalMem = kDefaultMemoryBytes;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int index) {
  constexpr int kKilohertz = 1'600'000;
  return *value = attribute == cudaDevAttrClockRate ? kKilohertz : index == 0 ? 2 : 32, cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto held = lock();
  *total = state().capacity;
  *free = state().capacity - std::min(state().capacity, state().allocated);
  if (device == 0 && !state().is_first_device_usable) *free = 0;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate(pointer, bytes, device); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return allocate(pointer, bytes, -1); }

cudaError_t cudaFree(void* pointer) {
  const auto held = lock();
  for (CUstream_st& stream : state().streams) stream.finish(stream.queued());
  const Allocation allocation = state().allocations.at(static_cast<char*>(pointer));
  (allocation.device >= 0 ? state().allocated : state().counts.pinned_bytes) -= allocation.bytes;
  state().allocations.erase(static_cast<char*>(pointer));
  ::operator delete(pointer, std::align_val_t(256));
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* pointer) { return pointer == nullptr ? cudaSuccess : cudaFree(pointer); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const auto held = lock();
  return *stream = &state().streams.emplace_back(), cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto held = lock();
  ++state().counts.stream_waits;
  stream_of(stream).finish(stream_of(stream).queued());
  return is_faulty("error") ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const auto held = lock();
  return *event = &state().events.emplace_back(), cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto held = lock();
  return *event = {&stream_of(stream), stream_of(stream).queued()}, cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto held = lock();
  ++state().counts.event_waits;
  return stream_of(event->stream).finish(event->count), cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  enqueue(stream, [recorded = *event] { stream_of(recorded.stream).finish(recorded.count); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  require_allocated(to, bytes);
  enqueue(stream, [=] { std::memset(to, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  const auto held = lock();
  const bool upload = kind == cudaMemcpyHostToDevice;
  require_allocated(upload ? to : from, bytes);
  const bool pageable = find(upload ? from : to, bytes) == nullptr;
  (upload ? state().counts.bytes_up : state().counts.bytes_down) += bytes;
  if (upload && pageable) {
    enqueue_work(stream, "direct_copy", [to, copy = std::string(static_cast<const char*>(from), bytes)] {
      std::memcpy(to, copy.data(), copy.size());
    });
  } else {
    enqueue_work(stream, upload ? "upload" : "download", [=] { std::memcpy(to, from, bytes); });
  }
  return !upload && pageable ? cudaStreamSynchronize(stream) : cudaSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
