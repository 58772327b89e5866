// The methods, and the ladder that `auto` climbs: Student-t at the Laplace fit, Student-t at a refined Gaussian, SMC.
#pragma once

#include "host/inference/identification.hpp"
#include "host/inference/sample.hpp"

namespace logis::host {

struct Inference {
  Sample sample;
  Summary summary;  ///< The method and its diagnostics. Its evidences lack the binomial coefficients.
  Gaussian laplace;
  double mode_log_likelihood = 0;
  Identification identification;
};

/// `full_rank_possible` is false if there are more coefficients than rows, when none is identified.
Inference infer(Problem& problem, bool full_rank_possible);

}  // namespace logis::host
