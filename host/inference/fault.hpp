#pragma once

#include <cstdint>

namespace logis::host {

/// Why a sample cannot be trusted.
struct Fault {
  enum Kind : std::uint8_t {
    nan_weights,
    one_draw,
    high_pareto_k,
    low_ess,
    unfinished_tempering,
    no_mixing,
    few_ancestors,
    missed_spike,
    missed_mass,
    unexplored_tails,
    missed_scale_tail,
    drifting_scale,
    inexact_quadrature,
  };

  Kind kind;
  double value = 0;  ///< The diagnostic that failed, and its limit, where there are such.
  double limit = 0;
};

}  // namespace logis::host
