// A posterior to be found: a likelihood on some backend, and a prior.
#pragma once

#include "host/base/progress.hpp"
#include "host/model/prior.hpp"
#include "host/rows/row_source.hpp"

namespace logis::host {

using kernels::DrawEngine;
namespace steps = kernels::steps;

/// A quadratic around a point.
struct Expansion {
  double value = 0;
  Vector gradient;
  Matrix curvature;  ///< Minus the Hessian.

  Expansion() = default;
  explicit Expansion(const kernels::Quadratic& sums)
      : value(sums.value),
        gradient(to_vector(sums.gradient)),
        curvature(Matrix::Map(sums.curvature.data(), gradient.size(), sums.curvature.empty() ? 0 : gradient.size())) {}
};

struct Gaussian {
  Vector mean;
  Matrix factor;  ///< Upper triangular; the covariance is factor * factor'.

  double log_det_factor() const { return factor.diagonal().array().log().sum(); }
  Vector variances() const { return factor.rowwise().squaredNorm(); }
  Vector covariance_times(const Vector& v) const { return factor * (factor.transpose() * v); }
  kernels::Frame frame() const { return {to_std(span_of(mean)), to_std(span_of(factor))}; }
};

class Problem {
 public:
  /// `rows` are standardised, and `column_bounds` has the largest magnitude in each.
  Problem(RowSource& rows, Prior prior, Vector column_bounds, const FitOptions& options, int device, int threads);

  /// One of standard draws on the host, for a target that has its own prior and sums its own rows.
  Problem(Index size, const FitOptions& options, int threads);

  Index size() const { return prior.size(); }
  bool is_wide() const { return to_size(size()) > row_count; }
  RowSource& rows() const { return *rows_; }
  kernels::Likelihood& likelihood() const { return *likelihood_; }
  kernels::Backend& backend() const { return *backend_; }
  DrawEngine& draws() const { return backend_->draws(); }

  /// A number for each coefficient, in the backend's memory.
  template <class Real>
  kernels::Array<Real> per_coefficient(const Vector& values) const {
    return draws().upload(span_of(Eigen::VectorX<Real>(values.cast<Real>())), 1);
  }

  template <class Real>
  kernels::Multiplier<Real> multiplier(const Matrix& matrix) const {
    return draws().multiplier(span_of(matrix.cast<Real>().eval()), to_size(matrix.rows()));
  }

  /// Takes more threads, or a GPU if the choice is free, when this much further work is worth it.
  void expect(double pairs, double calls);

  /// Random numbers that nothing else has used.
  kernels::RandomKey new_key() { return {options.seed, streams_++}; }

  kernels::Draws normals(const kernels::RandomKey& key, size_t count) const;

  /// Reports progress. The next sum over rows will take the stage from `done` to `next`.
  void report(std::string_view stage, double done, double next);
  void report(std::string_view stage, double done) { report(stage, done, done); }

  /// That sum has got this far.
  void progress(double share) const { on_progress_(share); }

  const FitOptions& options;
  int threads;
  const size_t row_count;
  const Prior prior;
  const Vector column_bounds;
  double jitter = 0;  ///< The largest share of the diagonal added to a precision.
  Seconds seconds;

 private:
  void start_backend();

  RowSource* rows_ = nullptr;
  std::function<void(double)> on_progress_ = [](double) {};
  int device_;
  std::unique_ptr<kernels::Backend> backend_;
  std::unique_ptr<kernels::Likelihood> likelihood_;
  std::uint32_t streams_ = 0;
};

}  // namespace logis::host
