#include "host/posterior/draw_set.hpp"

#include "host/base/devices.hpp"
#include "host/posterior/draw_shape.hpp"
#include "kernels/cpu/draws.hpp"

namespace logis::host {
namespace {

constexpr double kDrawsPerCoefficient = 4.5;  // with fewer, 16 bits save too little to repay the whitening
constexpr double kPairsLikeWhiteningACell = 8;
constexpr double kRidge = 1e-12;
constexpr double kLargestRidgeShare = 1e-3;

}  // namespace

PreparedDraws::PreparedDraws(const ModelState& state, const Compute& compute) {
  const Sample& sample = state.sample;
  set_ = {{to_std(span_of(sample.centre))}, to_size(sample.stored()), to_size(sample.count())};
  if (!state.encoding.groupings.empty()) set_.effects = cells_of(state.multilevel->deviations);
  const Index width = sample.centre.size();
  const int threads = trim_threads(compute, {kPairsLikeWhiteningACell * static_cast<double>(sample.deviations.size()),
                                             static_cast<double>(width)})
                          .threads;
  set_.weights = to_std(span_of(sample.weights));
  set_.weights.resize(kernels::round_up(set_.count, set_.stored));
  if (compute.precision == Precision::float64) set_.arithmetic = kernels::Arithmetic::float64;

  if (compute.precision == Precision::automatic && state.encoding.groupings.empty() &&
      static_cast<double>(sample.stored()) >= kDrawsPerCoefficient * static_cast<double>(width)) {
    // Weights that rest on too few draws would give a covariance that hides the others.
    const bool is_weighted = 1 / sample.weights.squaredNorm() >= kDrawsPerCoefficient * static_cast<double>(width);
    const Vector weights =
        is_weighted ? sample.weights : Vector::Constant(sample.count(), 1 / static_cast<double>(sample.count()));
    const Index mirrored = sample.count() - sample.stored();
    Vector even = weights.head(sample.stored());
    Vector odd = even;
    even.head(mirrored) += weights.tail(mirrored);
    odd.head(mirrored) -= weights.tail(mirrored);
    const Matrix deviations = sample.deviations.cast<double>();
    const Vector mean = deviations.transpose() * odd;
    // Reversed, so that the factor comes out upper triangular.
    Matrix moments =
        (product(deviations.transpose(), Matrix(even.asDiagonal() * deviations), threads) - mean * mean.transpose())
            .reverse();
    moments.diagonal() *= 1 + kRidge;
    const std::optional<Matrix> reversed = covariance_factor(moments, threads);
    if (reversed && reversed->allFinite()) {
      const Matrix whitening = reversed->reverse();
      const Matrix factor = whitening.transpose().triangularView<Eigen::Upper>().solve(Matrix::Identity(width, width));
      whitened_ = product(deviations, whitening, threads).cast<float>();
      set_.frame.factor = to_std(span_of(factor));
      set_.arithmetic = kernels::Arithmetic::mixed;
      const Vector whitened_mean = whitening.transpose() * mean;
      // The ridge must add nothing to any direction's variance.
      const double inflation = (whitening.rowwise().squaredNorm().array() * moments.diagonal().reverse().array()).sum();
      if (is_weighted && kRidge * inflation < kLargestRidgeShare)
        set_.shape =
            shape_of({even.cast<float>(), odd.cast<float>()}, sample.deviations, whitened_, factor, whitened_mean);
    }
  }
  const Batch& draws = whitened_.size() > 0 ? whitened_ : sample.deviations;
  Vector squared_norms(draws.rows());
  kernels::cpu::HostDraws(threads).run(kernels::steps::SquaredNorms{cells_of(draws), cells_of(squared_norms)});
  set_.radius = std::sqrt(squared_norms.maxCoeff());
  set_.draws = span_of(draws);
}

}  // namespace logis::host
