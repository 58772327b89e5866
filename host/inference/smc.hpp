// Tempered sequential Monte Carlo, from a target's Gaussian to the target.
//
// Each particle descends from an ancestor in the first generation. The descendants of different ancestors are nearly
// independent, so their spread measures the error of every estimate, the evidence included (after Chan and Lai).
#pragma once

#include "host/inference/fault.hpp"
#include "host/inference/sample.hpp"
#include "host/inference/target.hpp"

namespace logis::host {

struct SmcResult {
  Sample sample;
  double log_evidence = 0;
  double log_evidence_se = 0;
  double ess = 0;  ///< The least over the coefficients' means and variances.
  size_t stages = 0;
  std::optional<Fault> fault;
};

Index smc_particle_count(const FitOptions& options);

SmcResult run_smc(Problem& problem, Target& target);

}  // namespace logis::host
