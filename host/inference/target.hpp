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
  kernels::Values log_density(const kernels::Draws& draws, size_t sides);

  /// In float: good enough to steer by, and deterministic. Valid until the next call.
  const kernels::Draws& gradients(const kernels::Draws& draws);

  /// Brings the coefficients, minus the Gaussian's mean, to the host.
  void write_deviations(const kernels::Draws& draws, Eigen::Ref<Batch> out);

  const Gaussian& gaussian() const { return gaussian_; }

  /// Fills in the device, the kernel, the precision and the audit's error.
  void describe(Summary& summary) const;

 private:
  /// What the gradient needs in the backend's memory. It is made on first use.
  struct GradientTerms {
    kernels::Array<float> at_centre, prior_shift, inverse_prior_scale;
    kernels::Multiplier<float> to_deviations;
    kernels::Multiplier<float> to_prior_part;  ///< From u if the prior is normal, else from its slopes.
  };
  GradientTerms gradient_terms() const;

  const kernels::Multiplier<double>& to_deviations();

  /// These three give the log-likelihood plus the log prior.
  void write_without_remainders(const kernels::Draws& u, kernels::Cells<double> out);
  kernels::Values all_directly(const kernels::Draws& u, size_t sides) const;
  Vector directly(const Matrix& u) const;

  /// `terms` has a column for each side, and then the log Jacobian.
  bool passes_audit(const kernels::Draws& u, const kernels::Values& terms);

  Problem& problem_;
  DrawEngine& engine_;
  Gaussian gaussian_;
  Stretch stretch_;
  double central_log_likelihood_;
  Expansion quadratic_;  ///< Of the log-likelihood in u, with the log prior if that is normal.
  kernels::Values gradient_, prior_shift_, inverse_prior_scale_;
  kernels::Multiplier<double> curvature_, to_deviations_;
  std::optional<GradientTerms> gradient_terms_;
  kernels::Draws gradients_, prior_slopes_;        ///< Kept, as the system would take their pages back between calls.
  std::optional<kernels::Arithmetic> arithmetic_;  ///< Empty once even double fails, and every draw is direct.
  double audit_error_ = 0;
};

}  // namespace logis::host
