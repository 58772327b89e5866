// Replaces the product's header of this name.
#pragma once

#include <algorithm>
#include <numeric>

#include "kernels/cuda/session.hpp"
#include "kernels/cuda/threads.cuh"

namespace logis::kernels::cuda {

template <class Term>
Array<typename Term::Sum> reduce_segments(const Session& session, size_t length, size_t segments, const Term& term) {
  auto sums = session.make<typename Term::Sum>(segments);
  for_each(session.stream(), segments, [=, out = sums.values](size_t segment) {
    out[segment] = {};
    for (size_t i = length; i-- > 0;) out[segment].merge(term(i, segment));
  });
  return sums;
}

template <class Term>
typename Term::Sum reduce(const Session& session, size_t length, const Term& term) {
  typename Term::Sum sum;
  cudaMemcpyAsync(&sum, reduce_segments(session, length, 1, term).values, sizeof sum, cudaMemcpyDeviceToHost,
                  session.stream());
  return sum;
}

template <class Key, class Value>
void sort_descending(const Session& session, Cells<Key> keys, Value* values) {
  for_each(session.stream(), 1, [=](size_t /*thread*/) {
    std::vector<std::pair<Key, Value>> pairs;
    for (size_t i = 0; i < keys.rows; ++i) pairs.emplace_back(keys(i), values[i]);
    std::ranges::stable_sort(pairs, std::greater(), &std::pair<Key, Value>::first);
    for (size_t i = 0; i < keys.rows; ++i) std::tie(keys(i), values[i]) = pairs[i];
  });
}

template <std::integral T>
void accumulate(const Session& session, Cells<T> values) {
  for_each(session.stream(), 1,
           [=](size_t /*thread*/) { std::partial_sum(values.values, values.values + values.rows, values.values); });
}

}  // namespace logis::kernels::cuda
