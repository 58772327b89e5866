// Leave-one-out. A warp finds a few more than a row's largest ratios by bisection, a thread for each of those ranks it,
// and a thread for the row fits their tail.
#pragma once

#include <cstring>

#include "kernels/cuda/scoring.cuh"
#include "kernels/leave_one_out.hpp"

namespace logis::kernels::cuda {

/// Numbers that are not negative are in the order of their bits.
__device__ inline std::int64_t order_of(double ratio) {
  std::int64_t bits = 0;
  memcpy(&bits, &ratio, sizeof bits);
  return bits;
}

/// Fills `candidates` with at least `wanted` of the largest entries, in any order, and with zeros. Returns the sums of
/// the rest. `ratios` is scratch for the row.
template <class Real>
__device__ LeftOutSums select_tail(const RowTile<Real>& tile, size_t r, const Observation& row, const double* weights,
                                   double* ratios, unsigned wanted, TailEntry* candidates, unsigned room,
                                   unsigned lane) {
  const size_t draws = tile.stored * tile.sides;
  const InverseLikelihood inverse_likelihood_at(tile.geometry[r].logit, row);
  LeftOutSums sums;
  std::int64_t high = 0;
  for (size_t s = lane; s < draws; s += kWarpThreads) {
    const double inverse_likelihood = inverse_likelihood_at(tile.change(r, s));
    sums.predictive += weights[s] / inverse_likelihood;
    ratios[s] = TailEntry::of(weights[s], inverse_likelihood, row.weight).ratio;
    high = order_of(ratios[s]) > high ? order_of(ratios[s]) : high;
  }
  const auto own_count_over = [&](std::int64_t limit) {
    unsigned count = 0;
    for (size_t s = lane; s < draws; s += kWarpThreads) count += order_of(ratios[s]) > limit ? 1 : 0;
    return count;
  };

  // No more than `room` are over `high`, and more are over `low` if that has moved. The first tries are near the top.
  high = warp_max(high);
  std::int64_t low = -1;
  for (std::int64_t step = std::int64_t{1} << 52U; high - low > 1;) {
    const std::int64_t half = (high - low) / 2;
    const std::int64_t middle = high - (step < half ? step : half);
    const unsigned count = warp_sum(own_count_over(middle));
    (count > room ? low : high) = middle;
    if (wanted <= count && count <= room) break;
    step = step < half ? 2 * step : step;
  }

  // Entries equal to `high` fill what room is left.
  const unsigned own_over = own_count_over(high);
  const unsigned own_ties = own_count_over(high - 1) - own_over;
  const unsigned over = warp_sum(own_over);
  const unsigned filled = over + warp_sum(own_ties);
  unsigned next_over = warp_prefix(own_over, lane);
  unsigned next_tie = over + warp_prefix(own_ties, lane);
  for (size_t s = lane; s < draws; s += kWarpThreads) {
    const TailEntry entry{ratios[s],
                          row.weight >= 1 ? weights[s] : ratios[s] / inverse_likelihood_at(tile.change(r, s))};
    const unsigned place = order_of(entry.ratio) > high    ? next_over++
                           : order_of(entry.ratio) == high ? next_tie++
                                                           : room;
    if (place < room) {
      candidates[place] = entry;
    } else {
      sums.add(entry);
    }
  }
  for (unsigned place = filled + lane; place < room; place += kWarpThreads) candidates[place] = {0, 0};
  return {warp_sum(sums.predictive), warp_sum(sums.ratios), warp_sum(sums.weights)};
}

/// One row's entries in descending order. The rows interleave theirs, so that adjacent threads read adjacent entries.
struct RankedEntries {
  Cells<const TailEntry> all;
  size_t row;

  LOGIS_HOST_DEVICE TailEntry operator[](size_t rank) const { return all(row, rank); }
};

class LeaveOneOut {
 public:
  LeaveOneOut(const Session& session, size_t rows, size_t tail)
      : session_(session),
        tail_(tail),
        ranked_(session.make<TailEntry>(rows, room_for(tail))),
        sums_(session.make<LeftOutSums>(rows)) {}

  /// Spare room lets the bisection stop early.
  static size_t room_for(size_t tail) { return tail + tail / 4 + 2; }

  /// For the tile's rows, which are those from `first`.
  template <class Real>
  void rank_ratios(const RowTile<Real>& tile, size_t first, const Observation* observations,
                   const double* weights) const {
    const Array<double> ratio_memory = session_.make<double>(tile.stored * tile.sides, tile.rows);
    const Array<TailEntry> candidate_memory = session_.make<TailEntry>(ranked_.columns, tile.rows);
    const Cells<double> ratios = ratio_memory;
    const Cells<TailEntry> candidates = candidate_memory;
    const Cells<TailEntry> ranked = ranked_.slice(first, tile.rows);
    const Cells<LeftOutSums> sums = sums_.slice(first, tile.rows);
    const auto wanted = static_cast<unsigned>(tail_ + 1);
    for_each_warp(session_.stream(), tile.rows, [=] __device__(size_t r, unsigned lane) {
      const LeftOutSums rest = select_tail(tile, r, observations[first + r], weights, &ratios(0, r), wanted,
                                           &candidates(0, r), static_cast<unsigned>(candidates.rows), lane);
      if (lane == 0) sums(r) = rest;
    });
    for_each(session_.stream(), candidates.rows, tile.rows, [=] __device__(size_t k, size_t r) {
      const std::int64_t own = order_of(candidates(k, r).ratio);
      unsigned rank = 0;
      for (size_t other = 0; other < candidates.rows; ++other)
        rank += order_of(candidates(other, r).ratio) > own - (other < k ? 1 : 0) ? 1 : 0;
      ranked(r, rank) = candidates(k, r);
    });
  }

  void finish(const RowGeometry* geometry, const Observation* observations, LeftOut* out) const {
    const Cells<const TailEntry> ranked = ranked_;
    const Cells<const LeftOutSums> rest = sums_;
    const size_t tail = tail_;
    for_each(session_.stream(), ranked.rows, [=] __device__(size_t r) {
      LeftOutSums sums = rest(r);
      for (size_t rank = tail + 1; rank < ranked.columns; ++rank) sums.add(ranked(r, rank));
      out[r] = sums.finish(RankedEntries{ranked, r}, tail, geometry[r].logit, observations[r]);
    });
  }

 private:
  const Session& session_;
  size_t tail_;
  Array<TailEntry> ranked_;
  Array<LeftOutSums> sums_;
};

}  // namespace logis::kernels::cuda
