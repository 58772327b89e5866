// The unnormalised posterior as a density of a transport's standard draws u.
//
// The log-likelihood's terms up to order two come from exact sums in double, and the backend adds only the remainder,
// from the fewest rows and in the fastest arithmetic that pass an audit: a few draws of every batch are recomputed
// directly, in double and from all the rows.
#pragma once

#include "host/inference/target.hpp"
#include "host/inference/transport.hpp"

namespace logis::host {

class TargetDensity final : public Target {
 public:
  /// `likelihood` is expanded at the frame's centre. This takes over the backend's frame, so only the latest
  /// TargetDensity of a problem works.
  TargetDensity(Problem& problem, Transport& transport, const Expansion& likelihood);

  kernels::Values log_density(const kernels::Draws& draws, size_t sides) override;
  const kernels::Draws& gradients(const kernels::Draws& draws) override;
  const Gaussian& frame() const override { return gaussian_; }
  void write_deviations(const kernels::Draws& draws, Eigen::Ref<Batch> out) override {
    transport_.write_deviations(draws, out);
  }
  Computation computation() const override;

 private:
  /// What the gradient needs in the backend's memory. It is made on first use.
  struct GradientTerms {
    kernels::Array<float> at_centre, prior_shift, inverse_prior_scale;
    kernels::Multiplier<float> to_deviations;
    kernels::Multiplier<float> to_prior_part;  ///< From u if the prior is normal, else from its slopes.
    std::unique_ptr<ThinnedRemainder> few_rows;
    kernels::Multiplier<float> to_other_rows_part;  ///< The curvature that those lack. For a normal prior, it is above.
  };
  GradientTerms gradient_terms() const;

  /// These three give the log-likelihood plus the log prior.
  void write_without_remainders(const kernels::Draws& u, kernels::Cells<double> out);
  kernels::Values all_directly(const kernels::Draws& u, size_t sides) const;
  Vector directly(const Matrix& u) const;

  /// `terms` has a column for each side, and then the log Jacobian.
  bool passes_audit(const kernels::Draws& u, const kernels::Values& terms);

  Problem& problem_;
  DrawEngine& engine_;
  Transport& transport_;
  const Gaussian& gaussian_;
  double central_log_likelihood_;
  Matrix likelihood_curvature_;
  Expansion quadratic_;  ///< Of the log-likelihood in u, with the log prior if that is normal.
  kernels::Values gradient_, prior_shift_, inverse_prior_scale_;
  kernels::Multiplier<double> curvature_;
  std::optional<GradientTerms> gradient_terms_;
  kernels::Draws gradients_, prior_slopes_;        ///< Kept, as the system would take their pages back between calls.
  std::optional<kernels::Arithmetic> arithmetic_;  ///< Empty once even double fails, and every draw is direct.
  std::unique_ptr<ThinnedRemainder> thinned_;      ///< Null if all the rows are summed.
  ThinningErrors thinning_errors_;                 ///< Once a thinned batch has been used.
  double audit_error_ = 0;
};

}  // namespace logis::host
