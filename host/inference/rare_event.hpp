// Importance sampling aimed at a half-space of the coefficients.
//
// The best proposal for an event is the posterior restricted to it. A Student-t at the event's most probable point
// stands in for that, and gives the event's mass before normalising.
#pragma once

#include "host/inference/laplace.hpp"
#include "logis/sampling.hpp"

namespace logis::host {

/// The posterior probability that direction . theta < bound. `log_evidence` is without binomial coefficients.
Expectation half_space_probability(Problem& problem, const Laplace& laplace, const Vector& direction, double bound,
                                   size_t draws, double log_evidence, double log_evidence_se);

}  // namespace logis::host
