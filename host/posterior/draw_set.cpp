#include "host/posterior/draw_set.hpp"

#include "host/machine.hpp"
#include "kernels/cpu/draws.hpp"

namespace logis::host {
namespace {

constexpr double kDrawsPerCoefficient = 4.5;  // with fewer, 16 bits save too little to repay the whitening

}  // namespace

std::unique_ptr<kernels::Scorer> make_scorer(kernels::Backend& backend, const Sample& sample, const Compute& compute) {
  const Index width = sample.centre.size();
  const int threads =
      trim_threads(compute, {8.0 * static_cast<double>(sample.deviations.size()), static_cast<double>(width)}).threads;
  kernels::DrawSet set{{to_std(span_of(sample.centre))}, to_size(sample.stored()), to_size(sample.count())};
  set.weights = to_std(span_of(sample.weights));
  set.weights.resize(kernels::round_up(set.count, set.stored));
  if (compute.precision == Precision::float64) set.arithmetic = kernels::Arithmetic::float64;

  Batch whitened;
  if (compute.precision == Precision::automatic &&
      static_cast<double>(sample.stored()) >= kDrawsPerCoefficient * static_cast<double>(width)) {
    // Reversed, so that the factor comes out upper triangular.
    const Matrix deviations = sample.deviations.cast<double>();
    Matrix moments = product(deviations.transpose(), deviations, threads).reverse() / sample.stored();
    moments.diagonal() *= 1 + 1e-12;
    const std::optional<Matrix> reversed = covariance_factor(moments, threads);
    if (reversed && reversed->allFinite()) {
      const Matrix whitening = reversed->reverse();
      const Matrix factor = whitening.transpose().triangularView<Eigen::Upper>().solve(Matrix::Identity(width, width));
      whitened = product(deviations, whitening, threads).cast<float>();
      set.frame.factor = to_std(span_of(factor));
      set.arithmetic = kernels::Arithmetic::mixed;
    }
  }
  const Batch& draws = whitened.size() > 0 ? whitened : sample.deviations;
  Vector squared_norms(draws.rows());
  kernels::cpu::HostDraws(threads).run(kernels::steps::SquaredNorms{cells_of(draws), cells_of(squared_norms)});
  set.radius = std::sqrt(squared_norms.maxCoeff());
  set.draws = span_of(draws);
  return backend.scorer(set);
}

}  // namespace logis::host
