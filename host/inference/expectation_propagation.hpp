// Expectation propagation: a Gaussian that matches the posterior's moments, where Laplace matches only its peak.
// A *site* is the Gaussian factor that stands in for one row's likelihood, or for one coefficient's prior.
#pragma once

#include "host/inference/laplace.hpp"

namespace logis::host {

struct Propagated : Approximation {
  /// For a heavy-tailed prior, which can put a narrow mode at its location: each coefficient's mass within
  /// `spike_radius` of there. A sample that disagrees has missed a mode.
  Vector spike_radius;
  Vector spike_mass;
};

Propagated propagate_expectations(Problem& problem, const Laplace& laplace);

}  // namespace logis::host
