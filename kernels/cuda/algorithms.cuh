// Reductions, sorts and scans, from Thrust and from CUB, which Thrust is built on. Each repeats bit for bit on one GPU.
// A reduced type has `merge`, and its default value merges as nothing.
#pragma once

// A batch has under 2^32 draws, and Thrust would otherwise compile each kernel twice.
#define THRUST_FORCE_32_BIT_OFFSET_TYPE

#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/system_error.h>
#include <thrust/transform_reduce.h>

#include <cub/device/device_segmented_reduce.cuh>

#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

/// Thrust would otherwise allocate and free device memory in every call.
struct PoolAllocator {
  using value_type = char;
  const Session* session;
  std::vector<Array<char>> held{};

  char* allocate(std::ptrdiff_t bytes) {
    return held.emplace_back(session->make<char>(static_cast<size_t>(bytes))).values;
  }
  void deallocate(char* /*pointer*/, size_t /*bytes*/) const {}
};

template <class Call>
auto with_thrust(const Session& session, const Call& call) {
  PoolAllocator allocator{&session};
  try {
    return call(thrust::cuda::par_nosync(allocator).on(session.stream()));
  } catch (const thrust::system_error& error) {
    check(static_cast<cudaError_t>(error.code().value()), "reducing");
    throw;
  }
}

struct Merge {
  template <class T>
  __host__ __device__ T operator()(T sum, const T& term) const {
    sum.merge(term);
    return sum;
  }
};

template <class Term>
struct SegmentTerm {
  Term term;
  size_t length;

  __host__ __device__ typename Term::Sum operator()(size_t index) const { return term(index % length, index / length); }
};

struct SegmentStart {
  size_t length;

  __host__ __device__ std::int64_t operator()(size_t segment) const {
    return static_cast<std::int64_t>(segment * length);
  }
};

/// Merges `term(i, 0)` for i under `length`. It waits for the stream.
template <class Term>
typename Term::Sum reduce(const Session& session, size_t length, const Term& term) {
  const thrust::counting_iterator<size_t> first(0);
  return with_thrust(session, [&](auto policy) {
    return thrust::transform_reduce(policy, first, first + length, SegmentTerm<Term>{term, length},
                                    typename Term::Sum{}, Merge{});
  });
}

/// Merges `term(i, segment)` for i under `length`, in each segment. Thrust's own `reduce_by_key` would not repeat.
template <class Term>
Array<typename Term::Sum> reduce_segments(const Session& session, size_t length, size_t segments, const Term& term) {
  const thrust::counting_iterator<size_t> first(0);
  const auto terms = thrust::make_transform_iterator(first, SegmentTerm<Term>{term, length});
  const auto starts = thrust::make_transform_iterator(first, SegmentStart{length});
  const auto sums = session.make<typename Term::Sum>(segments);
  size_t bytes = 0;
  const auto run = [&](void* scratch) {
    check(cub::DeviceSegmentedReduce::Reduce(scratch, bytes, terms, sums.values, static_cast<int>(segments), starts,
                                             starts + 1, Merge{}, typename Term::Sum{}, session.stream()),
          "reducing");
  };
  run(nullptr);
  run(session.make<char>(bytes).values);
  return sums;
}

/// Stable.
template <class Key, class Value>
void sort_descending(const Session& session, Cells<Key> keys, Value* values) {
  with_thrust(session, [&](auto policy) {
    thrust::stable_sort_by_key(policy, keys.values, keys.values + keys.rows, values, ::cuda::std::greater<Key>{});
  });
}

/// In place, and of integers only, since a scan of floating-point numbers does not repeat.
template <std::integral T>
void accumulate(const Session& session, Cells<T> values) {
  with_thrust(session, [&](auto policy) {
    thrust::inclusive_scan(policy, values.values, values.values + values.rows, values.values);
  });
}

}  // namespace logis::kernels::cuda
