// Which method runs. `auto` climbs a ladder: a Student-t at the Laplace fit, then one at expectation propagation's
// Gaussian, then SMC. This returns facts; posterior/verdict.hpp words them.
#pragma once

#include "host/inference/identification.hpp"
#include "host/inference/row_space.hpp"
#include "host/inference/samplers.hpp"

namespace logis::host {

/// What a sampler's transport was fitted to.
enum class Start { laplace, expectation_propagation, prior, scales };

/// A rung that was tried and left.
struct FailedRung {
  Start start;
  double efficiency;
  std::optional<double> pareto_k{};  ///< Empty if the pilot was enough to tell.
  bool missed_mode = false;
};

struct Inference {
  Laplace laplace;
  Identification identification;
  std::vector<FailedRung> failed_rungs;
  Start start;
  SamplerResult result;
};

/// Importance sampling, if a pilot and then the diagnostics allow it. Otherwise the rung joins those that failed.
std::optional<SamplerResult> try_rung(Problem& problem, Target& target, Start start,
                                      const std::function<bool(const Sample&)>& misses_mass,
                                      std::vector<FailedRung>& failed, std::optional<double> own_least_efficiency = {});

/// With no pilot.
SamplerResult plain_importance_sampling(Problem& problem, Target& target);

/// `row_space` is null, unless this is its small problem.
Inference infer(Problem& problem, const RowSpace* row_space);

}  // namespace logis::host
