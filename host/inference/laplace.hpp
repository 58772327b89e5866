// The Laplace approximation: Newton's method finds the mode, and the curvature there gives a Gaussian.
#pragma once

#include "host/inference/problem.hpp"

namespace logis::host {

/// A Gaussian approximation of the posterior, and the log-likelihood's expansion at its mean.
struct Approximation {
  Gaussian gaussian;
  Expansion likelihood;
};

struct Laplace : Approximation {
  double log_evidence = 0;  ///< Without binomial coefficients.
  bool converged = false;
};

Laplace fit_laplace(Problem& problem);

/// Moves `point` along `step` as far as the likelihood plus `penalty` rises, and updates `at`. `slope` is that sum's
/// derivative along the step. Returns false, changing nothing, if it will not rise.
bool line_search(kernels::Likelihood& likelihood, const std::function<double(const Vector&)>& penalty,
                 const Vector& step, double slope, Vector& point, Expansion& at);

}  // namespace logis::host
