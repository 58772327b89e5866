// The unnormalised posterior in a Gaussian's whitened coordinates.
//
// The log-likelihood's terms up to order two come from exact sums in double, and the backend adds only the remainder,
// in the fastest arithmetic that passes an audit: a few draws of every batch are recomputed directly in double.
#pragma once

#include "host/inference/stretch.hpp"

namespace logis::host {

class Target {
 public:
  /// Takes over the likelihood's frame, so only the latest Target of a problem works.
  Target(Problem& problem, const Approximation& approximation, Stretch stretch = {});

  /// At u, and for two sides at -u too: draws x sides. Its integral over u is the evidence.
  Matrix log_density(const Batch& draws, Index sides);

  /// In float: good enough to steer by, and deterministic.
  Batch gradients(const Batch& draws) const;

  /// The coefficients minus the Gaussian's mean.
  Batch deviations(const Batch& draws) const;

  const Gaussian& gaussian() const { return gaussian_; }

  /// Fills in the device, the kernel, the precision and the audit's error.
  void describe(Summary& summary) const;

 private:
  Matrix log_likelihoods(const Batch& draws, const Matrix& u, Index sides);
  Vector direct_log_likelihoods(const Matrix& u) const;
  Matrix log_priors(const Matrix& u, Index sides) const;
  bool passes_audit(const Matrix& u, const Matrix& log_likelihood, const Matrix& log_density);

  Problem& problem_;
  Gaussian gaussian_;
  Stretch stretch_;
  Expansion likelihood_;  ///< In u.
  Expansion normal_prior_;
  Eigen::MatrixXf float_factor_;
  Eigen::MatrixXf float_prior_curvature_;
  std::optional<kernels::Arithmetic> arithmetic_;  ///< Empty once even double fails, and every draw is direct.
  double audit_error_ = 0;
};

}  // namespace logis::host
