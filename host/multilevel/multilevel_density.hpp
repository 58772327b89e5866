// A multilevel posterior as a density of standard draws. An adjustment, which is learnt from gradients, comes before
// the transport. It makes up for what fixed sites miss: above all, how the rest moves and widens with the scales.
#pragma once

#include "host/multilevel/audited_likelihood.hpp"
#include "host/multilevel/scaled_transport.hpp"

namespace logis::host {

/// A sample of this target holds the standard draws themselves.
class MultilevelDensity final : public Target {
 public:
  MultilevelDensity(Problem& problem, const Arrangement& model, const ConditionalGaussian& at,
                    AuditedLikelihood& likelihood, bool is_stretched);

  /// Learns the adjustment.
  void adjust();

  kernels::Values log_density(const kernels::Draws& draws, size_t sides) override;
  const kernels::Draws& gradients(const kernels::Draws& draws) override;
  const Gaussian& frame() const override { return frame_; }
  void write_deviations(const kernels::Draws& draws, Eigen::Ref<Batch> out) override;
  Computation computation() const override { return likelihood_.computation(); }
  size_t scale_count() const override { return to_size(model_.hyperparameters); }

  /// On this thread.
  ScaledTransport::Path forward(const Matrix& draws) const;

 private:
  /// Calls `body(first, count)` on runs of draws that are few enough to keep their paths.
  template <class Body>
  void for_each_batch(Index draws, const Body& body) const;

  /// Also sets the gradients, if they are wanted.
  Vector evaluate(const Matrix& draws, Matrix* gradients = nullptr);
  bool passes_audit(const Matrix& draws, const Vector& log_densities);
  Vector audited(const Matrix& draws);

  auto others(auto& cells) const {
    return cells.middleCols(adjusted_coefficients_, model_.parameters() - adjusted_coefficients_);
  }
  Eigen::ArrayXd log_spreads(const MatrixRef& draws) const { return draws.rightCols(widening_.size()) * widening_; }
  void pull_back(const MatrixRef& draws, Eigen::Ref<Matrix> gradients) const;

  /// From here on, a draw u stands for what shift + u + change * u[adjusted] did.
  void compose(const Vector& shift, const Matrix& change);

  Problem& problem_;
  const Arrangement& model_;
  AuditedLikelihood& likelihood_;
  ScaledTransport transport_;
  Gaussian frame_;
  std::vector<Index> adjusted_;  ///< The coordinates that may move all the others.
  Index adjusted_coefficients_ = 0;
  Vector shift_;
  Matrix mixing_;
  Vector widening_;  ///< Of the log spread of the other coordinates, with each scale's. It acts before the two above.
  double log_determinant_ = 0;
  kernels::Draws gradients_;
};

}  // namespace logis::host
