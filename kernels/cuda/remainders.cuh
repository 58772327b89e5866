// The kernels of a fit's sums over pairs: packing the rows, and each draw's remainder.
#pragma once

#include "kernels/cuda/block_sums.cuh"
#include "kernels/cuda/fused.cuh"
#include "kernels/scalar.hpp"

namespace logis::kernels::cuda {

/// Whitened and reflected.
template <class Operand>
struct PackedRows {
  using Real = RealOf<Operand>;

  Vectors<Operand> vectors;
  Array<SeriesTerms<Real>> series;
  Array<SoftplusTerms<Real>> safe;
  Array<float> run_bounds;  ///< The longest row of each run, over the series' limit; and one more, to load ahead.
};

template <class Operand>
PackedRows<Operand> pack_rows(const Session& session, const Stripe& stripe, const WhitenedRows& whitened) {
  using Real = RealOf<Operand>;
  constexpr float kLengthRounding = 1.002F;  // of a row and of a draw, in half precision
  const size_t padded = stripe.x.rows;
  PackedRows<Operand> packed{{},
                             session.make<SeriesTerms<Real>>(padded),
                             session.make<SoftplusTerms<Real>>(padded),
                             session.zeros<float>(padded / kRunLength + 1)};
  const Array<Real> sign_memory = session.make<Real>(padded);
  const Cells<Real> signs = sign_memory;
  const Cells<SeriesTerms<Real>> series = packed.series;
  const Cells<SoftplusTerms<Real>> safe = packed.safe;
  const Cells<float> run_bounds = packed.run_bounds;
  static_assert(kRunLength == kWarpThreads);
  for_each_warp(session.stream(), padded / kRunLength, [=] __device__(size_t run, unsigned lane) {
    const size_t r = run * kRunLength + lane;
    const Observation row = stripe.observations[r];
    const RowTerms<Real> terms = row_terms<Real>(whitened.centre_products[r] + row.offset, row.total_trials());
    series(r) = terms.series;
    safe(r) = terms.safe;
    signs(r) = terms.sign;
    const float longest = std::sqrt(warp_max(static_cast<float>(whitened.squared_length(r))));
    if (lane == 0) run_bounds(run) = longest * (kLengthRounding / kSeriesLimit);
  });
  packed.vectors = pack_vectors<Operand>(session, stripe.count, padded, whitened.rows.columns,
                                         [=] __device__(size_t r, size_t j) { return signs(r) * whitened.rows(r, j); });
  return packed;
}

/// The odd and even parts of each draw's remainder. Where lengths cannot show that the series serves, as they do on
/// nearly every row of a large table, a thread still takes it if all of its t are within it.
template <class Real>
struct RemainderSums {
  using Resident = float;  ///< The draw's length.
  using Streamed = SeriesTerms<Real>;

  const SeriesTerms<Real>* series;
  const SoftplusTerms<Real>* safe;
  const float* run_bounds;
  const float* draw_lengths;

  __device__ Resident resident(size_t draw) const { return draw_lengths[draw]; }
  __device__ Streamed streamed(size_t row) const { return series[row]; }
  __device__ float bound(Resident length) const { return length; }
  __device__ float run_bound(size_t run) const { return run_bounds[run]; }

  template <bool kPlain, size_t kCount>
  __device__ __forceinline__ void add(const Resident (&/*draws*/)[kCount], const Real (&t)[kCount],
                                      const Streamed& terms, size_t row, Real (&odd)[kCount],
                                      Real (&even)[kCount]) const {
    Real farthest = 0;
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) farthest = scalar::larger(farthest, scalar::magnitude(t[i]));
    if (kPlain || (sizeof(Real) == 4 && farthest < kSeriesLimit)) {
#pragma unroll
      for (size_t i = 0; i < kCount; ++i) scalar::add_series_remainder(terms, t[i], odd[i], even[i]);
    } else {
      const SoftplusTerms<Real> far_terms = safe[row];
#pragma unroll
      for (size_t i = 0; i < kCount; ++i) {
        Real ahead = 0;
        Real behind = 0;
        scalar::add_safe_remainders(far_terms, t[i], ahead, behind);
        odd[i] += (ahead - behind) / 2;
        even[i] += (ahead + behind) / 2;
      }
    }
  }
};

inline Array<float> draw_lengths(const Session& session, Cells<const float> draws) {
  Array<float> lengths = session.make<float>(round_up(draws.rows, kVectorPadding));
  for_each(session.stream(), lengths.rows, [=, out = lengths.values] __device__(size_t s) {
    float squares = 0;
    for (size_t j = 0; j < draws.columns && s < draws.rows; ++j) squares += draws(s, j) * draws(s, j);
    out[s] = std::sqrt(squares);
  });
  return lengths;
}

/// Adds a tile of draws x rows to `totals`, which has the odd and the even parts. A thread takes one word's worth of
/// draws through a slab of the rows.
template <class Operand>
void add_tile_remainders(const Session& session, Cells<const Operand> tile, size_t first_row,
                         const RemainderSums<RealOf<Operand>>& sums, Cells<double> totals) {
  using Real = RealOf<Operand>;
  constexpr size_t kSlab = 64;
  constexpr size_t kOwned = Word<Operand>::kCount;
  const size_t words = tile.rows / kOwned;
  const Array<Real> memory = session.make<Real>(tile.rows, 2 * divide_up(tile.columns, kSlab));
  const Cells<Real> partials = memory;
  for_each(session.stream(), words * (partials.columns / 2), [=] __device__(size_t thread) {
    const size_t slab = thread / words;
    const size_t own = thread % words * kOwned;
    const float unused[kOwned] = {};
    Real odd[kOwned] = {};
    Real even[kOwned] = {};
    const size_t end = lesser((slab + 1) * kSlab, tile.columns);
    const auto* column = reinterpret_cast<const Word<Operand>*>(tile.values + own);
    Word<Operand> word = column[slab * kSlab * words];
    for (size_t r = slab * kSlab; r < end; ++r) {
      Real t[kOwned];
#pragma unroll
      for (size_t i = 0; i < kOwned; ++i) t[i] = static_cast<Real>(word.cell[i]);
      word = column[(r + 1 < end ? r + 1 : r) * words];  // in flight during the sums
      sums.template add<false>(unused, t, sums.streamed(first_row + r), first_row + r, odd, even);
    }
#pragma unroll
    for (size_t i = 0; i < kOwned; ++i) {
      partials(own + i, 2 * slab) = odd[i];
      partials(own + i, 2 * slab + 1) = even[i];
    }
  });
  add_partials(session, partials.values, partials.columns / 2, totals);
}

}  // namespace logis::kernels::cuda
