#include "host/inference/samplers.hpp"

#include "host/base/memory.hpp"
#include "host/inference/smc.hpp"
#include "host/inference/student_t.hpp"

namespace logis::host {
namespace {

constexpr double kLeastEssInCap = 500;
constexpr double kMemoryShareForDraws = 0.5;
constexpr double kLeastEssWorthMoreDraws = 10;

double proposal_df(const Problem& problem) { return problem.options.df.value_or(default_df(problem.size())); }
double least_ess(const FitOptions& options) { return options.draws ? kLeastEss : options.ess; }

SamplerResult sample(Problem& problem, Target& target, Proposal proposal, double expected_efficiency, double cap) {
  const FitOptions& options = problem.options;
  ImportanceSampler sampler(problem, target, std::move(proposal));
  if (options.draws) {
    sampler.draw(*options.draws);
  } else {
    const double affordable =
        kMemoryShareForDraws * memory_limit(options.compute) / kept_draw_bytes(static_cast<double>(problem.size()));
    const double most = std::min(cap * std::max(options.ess, kLeastEssInCap), affordable);
    sampler.draw_until(options.ess, expected_efficiency, 2 * static_cast<size_t>(most / 2));
  }
  const Weights& weights = sampler.weights();
  const bool is_sound =
      weights.efficiency() > kSoundEfficiency || (weights.has_safe_tail() && weights.ess > kLeastEssWorthMoreDraws);
  return {.method = Method::importance_sampling,
          .sample = sampler.take_sample(),
          .computation = target.computation(),
          .log_evidence = weights.log_mean,
          .log_evidence_se = weights.log_mean_se,
          .ess = weights.ess,
          .pareto_k = weights.pareto_k,
          .fault = weights.fault(least_ess(options)),
          .more_draws_help = options.draws && is_sound};
}

}  // namespace

double pilot_efficiency(Problem& problem, Target& target) {
  ImportanceSampler pilot(problem, target, Proposal::student_t(problem, proposal_df(problem)));
  target.is_on_trial = true;
  pilot.draw(kPilotDraws, "trying a proposal");
  target.is_on_trial = false;
  return pilot.weights().efficiency();
}

SamplerResult sample_from_student_t(Problem& problem, Target& target, double expected_efficiency, double cap) {
  SamplerResult result =
      sample(problem, target, Proposal::student_t(problem, proposal_df(problem)), expected_efficiency, cap);
  result.proposal_df = proposal_df(problem);
  return result;
}

SamplerResult sample_from_prior(Problem& problem, double expected_efficiency, double cap, Transport& at_prior) {
  TargetDensity target(problem, at_prior, Expansion(problem.likelihood().expand(span_of(problem.prior.location))));
  SamplerResult result = sample(problem, target, Proposal::prior(problem), expected_efficiency, cap);
  result.method = Method::prior;
  return result;
}

SamplerResult sample_by_smc(Problem& problem, Target& target) {
  SmcResult run = run_smc(problem, target);
  const double least = least_ess(problem.options);
  return {.method = Method::smc,
          .sample = std::move(run.sample),
          .computation = target.computation(),
          .log_evidence = run.log_evidence,
          .log_evidence_se = run.log_evidence_se,
          .ess = run.ess,
          .tempering_stages = run.stages,
          .fault = run.fault || run.ess >= least ? run.fault : Fault{Fault::low_ess, run.ess, least},
          .more_draws_help = !run.fault && problem.options.draws};
}

SamplerResult approximate(Problem& problem, Transport& transport, double log_evidence) {
  const size_t count = problem.options.draws.value_or(kernels::round_up(static_cast<size_t>(problem.options.ess), 2));
  const kernels::Draws draws = problem.normals(problem.new_key(), kernels::divide_up(count, 2));
  Sample sample{transport.frame().mean,
                Batch(draws.rows, draws.columns),
                Vector::Constant(to_index(count), 1 / static_cast<double>(count)),
                {}};
  transport.write_deviations(draws, sample.deviations);
  const kernels::Arithmetic arithmetic = kernels::Arithmetic::float64;
  return {Method::laplace,
          std::move(sample),
          {problem.likelihood().device(), problem.likelihood().kernel(arithmetic), arithmetic},
          log_evidence};
}

}  // namespace logis::host
