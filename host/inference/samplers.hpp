// Each method, run once from a transport, with what its own diagnostics say.
#pragma once

#include "host/inference/importance.hpp"
#include "host/inference/target_density.hpp"

namespace logis::host {

/// In the order of Method, as options and summaries spell them.
inline constexpr auto kMethodNames = std::to_array<std::string_view>({"auto", "is", "smc", "laplace", "prior"});

struct SamplerResult {
  Method method;
  Sample sample;
  Computation computation;
  double log_evidence;  ///< Without the binomial coefficients.
  std::optional<double> log_evidence_se{}, ess{}, pareto_k{}, proposal_df{};
  size_t tempering_stages = 0;
  std::optional<Fault> fault{};
  bool more_draws_help = false;

  double efficiency() const { return ess.value_or(0) / static_cast<double>(sample.count()); }
};

inline constexpr size_t kPilotDraws = 512;

/// The share of a few Student-t draws that is effective. They are then dropped, since they chose the proposal.
double pilot_efficiency(Problem& problem, Target& target);

/// These two stop at `cap` times the wanted effective sample size.
SamplerResult sample_from_student_t(Problem& problem, Target& target, double expected_efficiency, double cap);
SamplerResult sample_from_prior(Problem& problem, double expected_efficiency, double cap, Transport& at_prior);

SamplerResult sample_by_smc(Problem& problem, Target& target);

/// The transport's own normal draws, with no weights and no check.
SamplerResult approximate(Problem& problem, Transport& transport, double log_evidence);

}  // namespace logis::host
