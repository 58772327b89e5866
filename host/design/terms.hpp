// From a formula, and what was learnt of its columns, to an encoding's bases and terms.
#pragma once

#include "host/design/roles.hpp"

namespace logis::host {

/// A variable that the formula mentions. It starts as text if it must be a category.
struct Candidate {
  enum LeftOut { no, constant, identifier };

  Variable variable;
  bool named = false;  ///< The user asked for it, so it is not left out unasked.
  bool has_missing = false;
  LeftOut left_out = no;
};

std::vector<Candidate> list_candidates(const Roles& roles);

/// Maps are left to be learnt. Throws past the limit on coefficients.
Encoding build_terms(const Roles& roles, const std::vector<Candidate>& candidates, bool intercept, bool impute);

}  // namespace logis::host
