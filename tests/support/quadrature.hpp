// The exact posterior of one or two coefficients, on a grid that reaches far into heavy tails.
#pragma once

#include "tests/support/support.hpp"

namespace logis::test {

struct Exact {
  double log_evidence;
  std::vector<Coefficient> coefficients;
};

/// With no intercept and no scaling: the prior is on the raw coefficients of the data's columns.
Exact integrate(const Dataset& data, const Prior& prior);

}  // namespace logis::test
