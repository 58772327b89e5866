// The kernels of the maps over rows. A row is packed at unit length, which keeps it within half precision's range.
#pragma once

#include "kernels/cuda/fused.cuh"
#include "kernels/quantile.hpp"
#include "kernels/scalar.hpp"

namespace logis::kernels::cuda {

/// NaN in both, for a row with a cell that is not finite.
struct RowGeometry {
  double logit;
  double length;
};

template <class Real>
struct alignas(2 * sizeof(Real)) CoupleWeights {
  Real plus, minus;
};

/// Each row's weighted sums of its change in probability, and of the square. A row's result never depends on its
/// neighbours: they decide only which form is taken, and both do the same arithmetic.
template <class Real>
struct ProbabilitySums {
  struct Resident {
    ProbabilityTerms<Real> terms;
    Real scale;
  };
  using Streamed = CoupleWeights<Real>;

  const Resident* rows;
  const CoupleWeights<Real>* weights;
  bool mirrored;

  LOGIS_HOST_DEVICE Resident resident(size_t row) const { return rows[row]; }
  LOGIS_HOST_DEVICE Streamed streamed(size_t draw) const { return weights[draw]; }
  LOGIS_HOST_DEVICE bool shares_work(const Resident& row) const {
    return sizeof(Real) == 4 && mirrored && row.terms.gap == 0;
  }
  __device__ float bound(const Resident& row) const { return shares_work(row) ? 0 : 1; }
  __device__ float run_bound(size_t /*run*/) const { return 1; }

  template <bool kPlain>
  LOGIS_HOST_DEVICE void add_one(const Resident& row, Real product, const Streamed& weight, Real& first,
                                 Real& second) const {
    const Real t = row.scale * product;
    if (kPlain || shares_work(row)) {
      scalar::add_mirrored_changes(row.terms, scalar::mirrored_exponential(t), weight.plus, weight.minus, first,
                                   second);
    } else {
      scalar::add_probability_change(row.terms, t, weight.plus, first, second);
      if (mirrored) scalar::add_probability_change(row.terms, -t, weight.minus, first, second);
    }
  }

  template <bool kPlain, size_t kCount>
  __device__ __forceinline__ void add(const Resident (&row)[kCount], const Real (&product)[kCount],
                                      const Streamed& weight, size_t /*draw*/, Real (&first)[kCount],
                                      Real (&second)[kCount]) const {
    if (!kPlain && !mirrored) {  // apart, so that the rows' chains overlap
#pragma unroll
      for (size_t i = 0; i < kCount; ++i)
        scalar::add_probability_change(row[i].terms, row[i].scale * product[i], weight.plus, first[i], second[i]);
      return;
    }
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) add_one<kPlain>(row[i], product[i], weight, first[i], second[i]);
  }
};

/// The same sums as a reduction over a row's products from cuBLAS, a few draws to a term.
template <class Real>
struct ChangeTerm {
  static constexpr size_t kDraws = Word<Real>::kCount;

  struct Sum {
    Real first = 0;
    Real second = 0;

    LOGIS_HOST_DEVICE void merge(const Sum& other) {
      first += other.first;
      second += other.second;
    }
  };

  ProbabilitySums<Real> sums;
  Cells<const Real> products;  ///< Draws x rows.

  LOGIS_HOST_DEVICE Sum operator()(size_t word, size_t row) const {
    const Word<Real> loaded = reinterpret_cast<const Word<Real>*>(&products(0, row))[word];
    const auto resident = sums.resident(row);
    Sum sum;
    for (size_t k = 0; k < kDraws; ++k)
      sums.template add_one<false>(resident, loaded.cell[k], sums.streamed(word * kDraws + k), sum.first, sum.second);
    return sum;
  }
};

/// `varying` is in device memory.
template <class Operand>
Vectors<Operand> pack_unit_rows(const Session& session, const Stripe& stripe, const WhitenedRows& whitened,
                                VaryingRows varying, double radius, RowGeometry* geometry) {
  const Array<double> memory = session.make<double>(stripe.count);
  const Cells<double> inverse_lengths = memory;
  for_each(session.stream(), stripe.count, [=] __device__(size_t r) {
    const double squares = whitened.squared_length(r);
    const double logit = whitened.centre_products[r] + stripe.observations[r].offset;
    const double extra = varying.terms_in_row == 0 ? 0 : length_like(varying.bounds[r], radius);
    const double length = std::isfinite(logit + squares + extra) ? std::sqrt(squares) + extra : NAN;
    const double shrinking = length >= 0 ? shrinking_for(length) : NAN;
    geometry[r] = {shrinking * logit, shrinking * length};
    inverse_lengths(r) = length > 0 ? 1 / length : 0;
  });
  return pack_vectors<Operand>(session, stripe.count, stripe.x.rows, whitened.rows.columns,
                               [=] __device__(size_t r, size_t j) {
                                 const double cell = whitened.rows(r, j);
                                 return inverse_lengths(r) > 0 ? cell * inverse_lengths(r) : 0.0;
                               });
}

/// Adds the varying terms to the products of unit rows: draws x rows. All the arrays are in device memory.
template <class Real>
void add_effects(cudaStream_t stream, VaryingRows varying, Cells<const float> effects, const RowGeometry* geometry,
                 Cells<Real> products) {
  for_each(stream, products.rows, products.columns, [=] __device__(size_t s, size_t r) {
    Real sum = 0;
    for (size_t k = 0; k < varying.terms_in_row; ++k) {
      const VaryingTerm term = varying.terms[r * varying.terms_in_row + k];
      sum += Real{term.multiplier} * draws_of(term, effects, varying.new_effects)[s];
    }
    if (geometry[r].length > 0) products(s, r) += sum / static_cast<Real>(geometry[r].length);
  });
}

template <class Real>
void prepare_moments(cudaStream_t stream, const RowGeometry* geometry, size_t count, double radius,
                     typename ProbabilitySums<Real>::Resident* out) {
  for_each(stream, round_up(count, kVectorPadding), [=] __device__(size_t r) {
    const RowGeometry row = r < count && geometry[r].length >= 0 ? geometry[r] : RowGeometry{0, 0};
    const ScoredRow scored(row.logit, row.length * radius);
    out[r] = {scored.terms<Real>(), static_cast<Real>(scored.sign() * row.length)};
  });
}

/// `sums_of(r)` gives the row's two sums.
template <class SumsOf>
void finish_moments(cudaStream_t stream, const RowGeometry* geometry, size_t count, double radius, Scores out,
                    SumsOf sums_of) {
  for_each(stream, count, [=] __device__(size_t r) {
    const RowGeometry row = geometry[r];
    const auto sums = sums_of(r);
    const MeanAndSd moments = ScoredRow(row.logit, row.length * radius).from_changes(sums.first, sums.second);
    out.mean[r] = row.length >= 0 ? moments.mean : NAN;
    out.sd[r] = row.length >= 0 ? moments.sd : NAN;
  });
}

/// From the fused kernel's partial sums.
struct SumsOfSlabs {
  Cells<const float> partials;

  __device__ steps::TwoSums operator()(size_t r) const {
    steps::TwoSums sums;
    for (size_t slab = 0; slab < partials.columns; ++slab) {
      sums.first += partials(r, slab);
      sums.second += partials(partials.rows / 2 + r, slab);
    }
    return sums;
  }
};

/// The products of some unit rows with every stored draw.
template <class Real>
struct RowTile {
  Cells<const Real> products;  ///< Draws, with some padding, x rows.
  size_t rows, stored, sides;
  const RowGeometry* geometry;

  /// The change in a row's logit at a draw; the mirrored draws follow the stored ones.
  __device__ double change(size_t row, size_t draw) const {
    const bool mirror = draw >= stored;
    const double length = mirror ? -geometry[row].length : geometry[row].length;
    return length * products(mirror ? draw - stored : draw, row);
  }
};

/// A warp for each row, which stays in L1 through the bisections. Every lane gets the same sums.
template <class Real>
__device__ void score_distribution(const RowTile<Real>& tile, const CoupleWeights<Real>* __restrict__ weights,
                                   const Scores& out, size_t row, unsigned lane) {
  const double logit = tile.geometry[row].logit;
  const auto length = static_cast<float>(tile.geometry[row].length);
  const auto expectation = [&](auto function) {
    float sum = 0;
    for (size_t s = lane; s < tile.stored; s += kWarpThreads) {
      const float t = length * static_cast<float>(tile.products(s, row));
      const CoupleWeights<Real> weight = weights[s];
      sum += static_cast<float>(weight.plus) * function(t) + static_cast<float>(weight.minus) * function(-t);
    }
    return warp_sum(sum);
  };
  const auto weight_under = [&](float sign, float limit) {
    return expectation([=](float t) { return sign * t < limit ? 1.F : 0.F; });
  };

  const bool valid = length >= 0;
  if (out.lower != nullptr) {
    const float mean = expectation([](float t) { return t; });
    const float sd = std::sqrt(expectation([=](float t) { return (t - mean) * (t - mean); }));
    const auto share = static_cast<float>(out.tail_share);
    for (int side = 0; side < 2; ++side) {
      const float sign = side == 0 ? 1 : -1;
      QuantileBracket bracket(sign * mean, sd, share);
      while (bracket.is_open()) bracket.halve(weight_under(sign, bracket.middle()) >= share);
      const float bound = bracket.middle();
      if (lane == 0) (side == 0 ? out.lower : out.upper)[row] = valid ? scalar::sigmoid(logit + sign * bound) : NAN;
    }
  }
  if (out.below != nullptr) {
    const float below = weight_under(1, static_cast<float>(out.threshold_logit - logit));
    if (lane == 0) out.below[row] = valid ? std::fmin(below, 1.F) : NAN;
  }
}

template <class Real>
void score_distributions(cudaStream_t stream, const RowTile<Real>& tile, const CoupleWeights<Real>* weights,
                         Scores out) {
  for_each_warp(stream, tile.rows,
                [=] __device__(size_t row, unsigned lane) { score_distribution(tile, weights, out, row, lane); });
}

}  // namespace logis::kernels::cuda
