// Which coefficients the data leave to the prior.
#pragma once

#include "host/inference/laplace.hpp"

namespace logis::host {

struct Identification {
  std::vector<Index> dependent;   ///< Their columns are combinations of each other.
  std::vector<Index> separating;  ///< The likelihood keeps rising as they grow.

  /// For a heavy-tailed prior, the directions in which the likelihood never falls off. Direction k moves coefficient
  /// pivots[k] by one, and the other pivots not at all.
  Matrix flat_directions;
  std::vector<Index> pivots;
};

/// Needs at least as many rows as coefficients.
Identification identify(Problem& problem, const Laplace& laplace);

}  // namespace logis::host
