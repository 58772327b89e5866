// Expectation propagation: a Gaussian that matches the posterior's moments, where Laplace matches only its peak.
#pragma once

#include "host/inference/laplace.hpp"

namespace logis::host {

struct Refined : Approximation {
  /// For a heavy-tailed prior, which can put a narrow mode at its location: each coefficient's mass within
  /// `spike_radius` of there. A sample that disagrees has missed a mode.
  Vector spike_radius;
  Vector spike_mass;
};

Refined refine(Problem& problem, const Laplace& laplace);

}  // namespace logis::host
