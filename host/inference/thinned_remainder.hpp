// The remainder of the log-likelihood from a weighted few of the rows, where they give it closely enough.
#pragma once

#include "host/inference/problem.hpp"

namespace logis::host {

/// Roughly, the share of a table's rows that would be kept; one if it is not thinned.
double expected_kept_share(double rows, double coefficients, const Compute& compute);

/// The sds of the errors that thinning leaves.
struct ThinningErrors {
  double log_evidence = 0;
  double mean = 0;  ///< Of a coefficient, in its posterior sds.
};

class ThinnedRemainder {
 public:
  /// Null if too many rows would be needed, or if a GPU has them, on which a pair costs next to nothing.
  static std::unique_ptr<ThinnedRemainder> make(Problem& problem, const Gaussian& frame);

  /// The same for steering Hamiltonian moves, which any error leaves exact, and a small one as good.
  static std::unique_ptr<ThinnedRemainder> make_rough(Problem& problem, const Gaussian& frame);

  ThinnedRemainder(Problem& problem, const Gaussian& frame, const kernels::ThinningGoal& goal,
                   kernels::ThinnedRows thinned);

  kernels::Likelihood& likelihood() const { return *likelihood_; }

  /// How many times the error that it aims at is to be expected of a draw this far out; at least one.
  double error_growth(double squared_radius) const;

  ThinningErrors errors() const;

 private:
  double width_;
  double most_growth_;
  kernels::ThinnedRows thinned_;
  std::unique_ptr<kernels::Likelihood> likelihood_;
};

}  // namespace logis::host
