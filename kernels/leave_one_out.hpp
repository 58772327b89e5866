// Leave-one-out for one row by Pareto-smoothed importance sampling, from weighted draws.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/pareto.hpp"

namespace logis::kernels {

/// Bounds the log of a draw's likelihood over the centre's, so that ratios and their sums stay finite.
inline constexpr double kLogRatioLimit = 600;

struct TailEntry {
  double ratio;
  double weight;
};

/// A min-heap of the largest ratios. Entries are `stride` apart, so that a GPU's threads can interleave theirs.
class TailHeap {
 public:
  LOGIS_HOST_DEVICE TailHeap(TailEntry* entries, size_t stride) : entries_(entries), stride_(stride) {}
  LOGIS_HOST_DEVICE TailEntry& operator[](size_t i) const { return entries_[i * stride_]; }

  LOGIS_HOST_DEVICE void replace_smallest(TailEntry entry, size_t size) const {
    size_t hole = 0;
    for (size_t child = 1; child < size; child = 2 * hole + 1) {
      const size_t sibling = child + 1 < size ? child + 1 : child;
      child += static_cast<size_t>((*this)[sibling].ratio < (*this)[child].ratio);
      if (!((*this)[child].ratio < entry.ratio)) break;
      (*this)[hole] = (*this)[child];
      hole = child;
    }
    (*this)[hole] = entry;
  }

  LOGIS_HOST_DEVICE void sort_descending(size_t size) const {
    for (size_t last = size - 1; last > 0; --last) {
      const TailEntry entry = (*this)[last];
      (*this)[last] = (*this)[0];
      replace_smallest(entry, last);
    }
  }

 private:
  TailEntry* entries_;
  size_t stride_;
};

/// `surprise(s)` is the row's likelihood at the centre over that at draw s. The heap has room for `tail` + 1 entries.
/// Leaving the row out multiplies a draw's weight by its surprise, and it is that product which is smoothed.
template <class Surprise>
LOGIS_HOST_DEVICE LeftOut leave_row_out(const Surprise& surprise, const double* weights, size_t draws, size_t tail,
                                        double central_log_likelihood, TailHeap heap) {
  const size_t size = tail + 1;
  for (size_t i = 0; i < size; ++i) heap[i] = {0, 0};
  double predictive = 0;
  double ratio_sum = 0;
  double weight_sum = 0;  // of ratio / surprise
  for (size_t s = 0; s < draws; ++s) {
    const double factor = surprise(s);
    TailEntry entry{weights[s] * factor, weights[s]};
    predictive += entry.weight / factor;
    if (entry.ratio > heap[0].ratio) {
      const TailEntry evicted = heap[0];
      heap.replace_smallest(entry, size);
      entry = evicted;
    }
    ratio_sum += entry.ratio;
    weight_sum += entry.weight;
  }

  heap.sort_descending(size);
  ratio_sum += heap[tail].ratio;
  weight_sum += heap[tail].weight;
  const ParetoTail fit([&](size_t i) { return heap[tail - 1 - i].ratio; }, tail, heap[tail].ratio);
  for (size_t i = 0; i < tail; ++i) {
    const TailEntry entry = heap[tail - 1 - i];
    if (entry.ratio == 0) continue;
    const double smoothed = fit.smoothed(i, entry.ratio);
    ratio_sum += smoothed;
    weight_sum += entry.weight * (smoothed / entry.ratio);
  }
  return {central_log_likelihood + std::log(weight_sum) - std::log(ratio_sum),
          central_log_likelihood + std::log(predictive), fit.k()};
}

}  // namespace logis::kernels
