#include "kernels/cuda/session.hpp"

#include <chrono>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/cuda/checks/compare.hpp"
#include "kernels/cuda/threads.cuh"
#include "kernels/parallel.hpp"

namespace logis::kernels::cuda {
namespace {

using CheckedWord = std::uint64_t;

constexpr size_t kLargestDirectUpload = size_t{64} << 10U;  // the driver takes these without waiting
constexpr size_t kBytesInUploadTask = size_t{64} << 10U;
constexpr size_t kChecksumSlots = 64;  // so that the atomic additions seldom meet

/// The factor is odd, so a change to any one word shows; and it follows the position, so a misplaced word does too.
LOGIS_HOST_DEVICE inline CheckedWord checksum_term(CheckedWord word, size_t position) {
  return (word ^ (word >> 32U)) * (2 * position + 1);
}

CheckedWord checksum(const std::byte* bytes, size_t offset, size_t count) {
  CheckedWord sum = 0;
  for (size_t i = 0; i < count / sizeof(CheckedWord); ++i) {
    CheckedWord word = 0;
    std::memcpy(&word, bytes + i * sizeof(CheckedWord), sizeof(CheckedWord));
    sum += checksum_term(word, offset / sizeof(CheckedWord) + i);
  }
  return sum;
}

void add_checksums(cudaStream_t stream, const CheckedWord* words, size_t count, CheckedWord* sums) {
  constexpr size_t kMostThreads = size_t{1} << 17U;
  const size_t threads = lesser(divide_up(count, 8), kMostThreads);
  for_each(stream, threads, [=] __device__(size_t thread) {
    CheckedWord sum = 0;
#pragma unroll 8
    for (size_t i = thread; i < count; i += threads) sum += checksum_term(words[i], i);
    add_atomically(sums + thread % kChecksumSlots, sum);
  });
}

size_t free_memory(Context& context) {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring its free memory");
  return free + context.pool.idle_bytes();
}

}  // namespace

Session::Session(const Settings& settings) : settings_(settings), context_(Context::of(settings.device)) {
  run([] {});
}

void Session::multiply(const GemmShape& shape, GemmInput<void> a, GemmInput<void> b, void* c) const {
  static constexpr double kDoubles[] = {0, 1};
  static constexpr float kFloats[] = {0, 1};
  const bool in_double = shape.input == CUDA_R_64F;
  const auto number = [&](size_t value) {
    return in_double ? static_cast<const void*>(&kDoubles[value]) : &kFloats[value];
  };
  const auto operation = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto narrow = [](size_t size) { return static_cast<int>(size); };
  const auto wide = [](size_t size) { return static_cast<long long>(size); };
  const cublasComputeType_t compute = in_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  check(shape.batches == 1
            ? libraries().gemm(context_.blas(), operation(a.transposed), operation(b.transposed), narrow(shape.rows),
                               narrow(shape.columns), narrow(shape.depth), number(1), a.values, shape.input,
                               narrow(a.stride), b.values, shape.input, narrow(b.stride), number(0), c, shape.output,
                               narrow(shape.rows), compute, CUBLAS_GEMM_DEFAULT)
            : libraries().batched_gemm(context_.blas(), operation(a.transposed), operation(b.transposed),
                                       narrow(shape.rows), narrow(shape.columns), narrow(shape.depth), number(1),
                                       a.values, shape.input, narrow(a.stride), wide(a.batch_stride), b.values,
                                       shape.input, narrow(b.stride), wide(b.batch_stride), number(0), c, shape.output,
                                       narrow(shape.rows), wide(shape.rows * shape.columns), narrow(shape.batches),
                                       compute, CUBLAS_GEMM_DEFAULT),
        "multiplying matrices");
}

std::shared_ptr<void> Session::upload_bytes(std::span<const std::byte> bytes) {
  const size_t padded = round_up(bytes.size(), sizeof(CheckedWord));
  const Array<std::byte> memory = make<std::byte>(padded);
  const auto fill = [&](size_t offset, size_t count, std::byte* out) {
    const size_t own = std::min(count, bytes.size() - offset);
    std::fill(std::copy_n(bytes.begin() + static_cast<ptrdiff_t>(offset), own, out), out + count, std::byte{0});
  };
  if (padded > kLargestDirectUpload) {
    std::vector<size_t> ends;
    for (size_t end = 0; end < padded;) ends.push_back(end = std::min(end + kBytesInUploadTask, padded));
    context_.order(stream(), context_.copy_stream());
    stream_up(memory.values, ends, [&](size_t chunk, std::byte* out) {
      fill(chunk * kBytesInUploadTask, ends[chunk] - chunk * kBytesInUploadTask, out);
    });
  } else if (padded > 0) {
    std::vector<std::byte> copy(padded);
    fill(0, padded, copy.data());
    host_checksum_ += checksum(copy.data(), 0, padded);
    // From pageable memory, this returns once the driver has its own copy.
    check(cudaMemcpyAsync(memory.values, copy.data(), padded, cudaMemcpyHostToDevice, stream()), "copying to it");
    add_device_checksum(memory.values, padded);
  }
  return memory.memory();
}

void Session::stream_up(std::byte* to, std::span<const size_t> ends,
                        const std::function<void(size_t, std::byte*)>& fill) {
  if (ends.empty()) return;
  const auto start_of = [&](size_t chunk) { return chunk == 0 ? 0 : ends[chunk - 1]; };
  std::vector<CheckedWord> sums(ends.size());
  for (size_t first = 0, end = 0; first < ends.size(); first = end) {
    const size_t offset = start_of(first);
    while (end < ends.size() && ends[end] - offset <= Context::kPinnedBytes) ++end;
    context_.stage(to + offset, start_of(end) - offset, [&](std::byte* pinned) {
      parallel_for(settings_.threads, end - first, [&](size_t task) {
        const size_t chunk = first + task;
        std::byte* out = pinned + (start_of(chunk) - offset);
        fill(chunk, out);
        sums[chunk] = checksum(out, start_of(chunk), ends[chunk] - start_of(chunk));  // while it is in cache
      });
    });
  }
  host_checksum_ = std::accumulate(sums.begin(), sums.end(), host_checksum_);
  context_.order(context_.copy_stream(), stream());
  add_device_checksum(to, ends.back());
}

void Session::add_device_checksum(const std::byte* start, size_t bytes) {
  if (device_checksums_.rows == 0) device_checksums_ = zeros<CheckedWord>(kChecksumSlots);
  add_checksums(stream(), reinterpret_cast<const CheckedWord*>(start), bytes / sizeof(CheckedWord),
                device_checksums_.values);
}

void Session::wait(const std::function<void()>& waiting) {
  const Fetched<CheckedWord> checksums = fetch(std::exchange(device_checksums_, {}));
  const CheckedWord expected = std::exchange(host_checksum_, 0);
  waiting ? waiting() : check(cudaStreamSynchronize(stream()), "computing");
  context_.deliver(settings_.threads);

  const auto start = std::chrono::steady_clock::now();
  if (std::accumulate(checksums->begin(), checksums->end(), CheckedWord{0}) != expected)
    disagree("an upload's checksum");
  for (const std::function<void()>& each : std::exchange(checks_, {})) each();
  check_seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Session::abandon() {
  context_.abandon();
  checks_.clear();
  device_checksums_ = {};
  host_checksum_ = 0;
}

Range Session::pick(size_t count, size_t length) {
  length = std::min(length, count);
  const bool last = random_() % kPicksPerLast == 0;
  return {last ? count - length : random_() % (count - length + 1), length};
}

bool Session::claim_cache(size_t bytes, size_t spare) {
  const size_t needed = cached_bytes_ + bytes + spare;
  if (needed > settings_.cache_bytes) return false;
  const size_t working_room = 5 * settings_.stripe_bytes + 2 * settings_.tile_bytes;
  if (!device_room_) device_room_ = free_memory(context_);
  if (needed + needed / 8 + working_room > *device_room_) return false;  // the pool rounds sizes up
  cached_bytes_ += bytes;
  return true;
}

size_t free_bytes(int device) {
  Session session({device});
  return session.run([&] { return free_memory(session.context()); });
}

}  // namespace logis::kernels::cuda
