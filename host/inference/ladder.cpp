#include "host/inference/ladder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/inference/importance.hpp"
#include "host/inference/refinement.hpp"
#include "host/inference/smc.hpp"
#include "host/inference/student_t.hpp"
#include "host/memory.hpp"

namespace logis::host {
namespace {

constexpr size_t kPilotDraws = 512;

// A passing Pareto k is not enough when few draws carry the weight: the tail that matters may not have been seen.
constexpr double kLeastLaplaceEfficiency = 0.65;
constexpr double kLeastRefinedEfficiency = 0.15;

/// From 0.5 for a poor proposal to the usual limit for a good one.
double largest_trusted_k(double efficiency) { return 0.45 + 0.25 * efficiency / kLeastLaplaceEfficiency; }

// The cap on draws, as a multiple of the wanted effective sample size. Weights from the prior are bounded, so a low
// efficiency is slow there, but not treacherous.
constexpr double kStudentCap = 32;
constexpr double kPriorCap = 500;

constexpr double kHeavyTailDf = 5;  // under this, a tail left unexplored would spoil the sd

class Ladder {
 public:
  Ladder(Problem& problem, bool full_rank_possible)
      : problem_(problem), options_(problem.options), laplace_(fit_laplace(problem)) {
    if (full_rank_possible) result_.identification = identify(problem, laplace_);
    unexplored_tails_ = !full_rank_possible && problem.prior.has_heavy_tails() && problem.prior.df < kHeavyTailDf;
    result_.laplace = laplace_.gaussian;
    result_.mode_log_likelihood = laplace_.likelihood.value;
    summary_.log_evidence_laplace = laplace_.log_evidence;
    problem.seconds.laplace = stopwatch_.lap();
  }

  Inference run() && {
    summary_.reason = "as asked";
    switch (options_.method) {
      case Method::automatic: climb(); break;
      case Method::importance_sampling: plain_importance_sampling(); break;
      case Method::smc: smc(); break;
      case Method::prior: from_prior(); break;
      case Method::laplace: approximate(); break;
    }
    if (options_.method != Method::laplace) judge();
    problem_.seconds.sample = stopwatch_.lap() - problem_.seconds.refine;
    return std::move(result_);
  }

 private:
  void climb() {
    // A heavy-tailed prior can give a mode that misleads, and a pilot drawn around it would not tell.
    std::string story = "the prior has heavy tails";
    if (!problem_.prior.has_heavy_tails()) {
      Target target(problem_, laplace_);
      if (try_rung(target, "laplace", kLeastLaplaceEfficiency, story)) {
        summary_.reason = "the Laplace fit is a good proposal";
        return;
      }
      story = "the Laplace proposal " + story;
    }
    summary_.reason = story;
    Target target = refined_target();
    if (try_rung(target, "ep", kLeastRefinedEfficiency, story)) {
      if (missed_mode().empty()) return;
      story = "missed part of the posterior";
    }
    summary_.reason += ", and the refined one " + story;
    smc();
  }

  /// A pilot decides whether the rung is worth trying. Its draws are then dropped, since they chose the proposal.
  bool try_rung(Target& target, const char* proposal, double least_efficiency, std::string& story) {
    ImportanceSampler pilot(problem_, target, Proposal::student_t(problem_, df()));
    pilot.draw(kPilotDraws, "trying a proposal");
    const double efficiency = pilot.weights().efficiency();
    story = fmt::format("was {:.0f}% efficient", 100 * efficiency);
    if (!(efficiency >= least_efficiency)) return false;

    const Weights weights = sample(target, Proposal::student_t(problem_, df()), efficiency, 2 / least_efficiency);
    summary_.proposal = proposal;
    summary_.df = df();
    story = fmt::format("was {:.0f}% efficient with Pareto k {:.2f}", 100 * weights.efficiency(), weights.pareto_k);
    // With few draws no rung could pass, and the pilot has said that this one is good.
    if (options_.draws && *options_.draws < kPilotDraws) return true;
    return fault_.empty() && weights.pareto_k < largest_trusted_k(weights.efficiency()) &&
           weights.efficiency() >= 0.8 * least_efficiency;
  }

  void plain_importance_sampling() {
    if (problem_.prior.has_heavy_tails()) refined();  // as a second opinion on the mode
    unexplored_tails_ |= !result_.identification.pivots.empty() && problem_.prior.df < kHeavyTailDf;
    Target target(problem_, laplace_);
    sample(target, Proposal::student_t(problem_, df()), 0.9, kStudentCap);
    summary_.proposal = "laplace";
    summary_.df = df();
  }

  void from_prior() {
    const IndependentPrior& prior = problem_.prior;
    Target target(problem_, {{prior.location, prior.scale.asDiagonal()},
                             Expansion(problem_.likelihood().expand(span_of(prior.location)))});
    sample(target, Proposal::prior(problem_), 0.25, kPriorCap);
    summary_.method = summary_.proposal = "prior";
    unexplored_tails_ = false;
  }

  Weights sample(Target& target, Proposal proposal, double expected_efficiency, double cap) {
    ImportanceSampler sampler(problem_, target, std::move(proposal));
    if (options_.draws) {
      sampler.draw(*options_.draws);
    } else {
      const double affordable = memory_limit(options_.compute) / 2 / (4 * static_cast<double>(problem_.size()) + 64);
      sampler.reach(options_.ess, expected_efficiency,
                    2 * static_cast<size_t>(std::min(cap * std::max(options_.ess, 500.0), affordable) / 2));
    }
    result_.sample = sampler.take_sample();
    const Weights& weights = sampler.weights();
    target.describe(summary_);
    summary_.method = "is";
    summary_.ess = weights.ess;
    summary_.pareto_k = weights.pareto_k;
    summary_.log_evidence = weights.log_mean;
    summary_.log_evidence_se = weights.log_mean_se;
    fault_ = weights.fault(least_ess());
    more_draws_help_ = options_.draws && (weights.efficiency() > 0.3 || (weights.has_safe_tail() && weights.ess > 10));
    return weights;
  }

  void smc() {
    constexpr double kGradients = 150;
    constexpr double kPairsInGradient = 6;  // two products in float, and a sigmoid
    problem_.expect(kGradients * kPairsInGradient * static_cast<double>(problem_.row_count) *
                        static_cast<double>(smc_particle_count(options_)),
                    2 * kGradients);
    Target target = refined_target();
    SmcResult run = run_smc(problem_, target);
    result_.sample = std::move(run.sample);
    target.describe(summary_);
    summary_.method = "smc";
    summary_.proposal = "ep";
    summary_.reason += fmt::format("; {} tempering stage{}", run.stages, run.stages == 1 ? "" : "s");
    summary_.ess = run.ess;
    summary_.df = summary_.pareto_k = std::nullopt;
    summary_.log_evidence = run.log_evidence;
    summary_.log_evidence_se = run.log_evidence_se;
    fault_ = run.fault;
    more_draws_help_ = fault_.empty() && options_.draws;
    if (fault_.empty() && !(run.ess >= least_ess())) {
      fault_ = fmt::format("the effective sample size is {:.0f}, under {:.0f}", run.ess, least_ess());
    }
  }

  void approximate() {
    const Index count = to_index(options_.draws.value_or(kernels::round_up(static_cast<size_t>(options_.ess), 2)));
    const kernels::Draws draws = problem_.normals(problem_.new_key(), to_size((count + 1) / 2));
    const kernels::Multiplier<double> factor = problem_.multiplier<double>(laplace_.gaussian.factor.transpose());
    result_.sample = {laplace_.gaussian.mean,
                      Batch(draws.rows, draws.columns),
                      Vector::Constant(count, 1 / static_cast<double>(count)),
                      {}};
    problem_.draws().deliver(cells_of(result_.sample.deviations), [&](kernels::Cells<float> cells) {
      problem_.draws().run(steps::RoundProduct{cells, {draws, &factor}});
    });
    summary_.method = summary_.proposal = "laplace";
    summary_.device = problem_.likelihood().device();
    summary_.kernel = problem_.likelihood().kernel(kernels::Arithmetic::float64);
    summary_.precision = "double";
    summary_.log_evidence = laplace_.log_evidence;
    summary_.verdict = "approximate: a Gaussian at the mode, with no check of how well it fits";
    if (!laplace_.converged) summary_.notices.emplace_back("the search for the mode did not converge");
  }

  const Refined& refined() {
    if (!refined_) {
      const Stopwatch stopwatch;
      refined_ = refine(problem_, laplace_);
      problem_.seconds.refine = stopwatch.seconds();
    }
    return *refined_;
  }

  Target refined_target() {
    return {problem_, refined(), Stretch(problem_, refined().gaussian, result_.identification)};
  }

  /// Compares the draws with expectation propagation, which sees all the modes along each coefficient.
  std::string missed_mode() const {
    if (!refined_ || !problem_.prior.has_heavy_tails()) return {};
    const Sample& draws = result_.sample;
    const Vector sds = refined_->gaussian.variances().cwiseSqrt();
    for (Index j = 0; j < problem_.size(); ++j) {
      const Vector values = draws.mirror(draws.deviations.col(j).cast<double>(), draws.centre[j]);
      const auto near = (values.array() - problem_.prior.location[j]).abs() < refined_->spike_radius[j];
      const double seen = draws.weights.dot(near.cast<double>().matrix());
      // Along a flat direction the sd is wide because of the tail, which is no sign of a spike.
      const bool flat = std::ranges::count(result_.identification.pivots, j) > 0;
      const bool has_spike = sds[j] > (flat ? 20 : 2) * problem_.prior.scale[j];
      if (has_spike && seen < 0.6 * refined_->spike_mass[j] - 0.01)
        return "the draws miss a narrow mode at the prior's centre";
      const double least_share = flat ? 0.5 : 0.92 - 2 / std::sqrt(effective_size(draws, values));
      if (estimate(draws, values).sd < least_share * sds[j])
        return "the draws miss some mass away from the prior's centre";
    }
    return {};
  }

  void judge() {
    std::string cure = options_.method == Method::automatic || options_.method == Method::smc
                           ? "More draws will not help; use a narrower or lighter-tailed prior, or fewer coefficients"
                           : "More draws will not help; use --method auto";
    if (more_draws_help_) cure = "Ask for more --draws, or leave that flag out";
    if (fault_.empty()) fault_ = missed_mode();
    if (fault_.empty() && unexplored_tails_)
      fault_ = "only the prior bounds some coefficients, and its tails are too heavy to explore";
    summary_.reliable = fault_.empty();
    summary_.verdict = verdict(fault_, cure, summary_.ess.value_or(0), summary_.pareto_k);
  }

  double least_ess() const { return options_.draws ? kLeastEss : options_.ess; }

  double df() const { return options_.df.value_or(default_df(problem_.size())); }

  Stopwatch stopwatch_;
  Problem& problem_;
  const FitOptions& options_;
  Laplace laplace_;
  std::optional<Refined> refined_;
  Inference result_;
  Summary& summary_ = result_.summary;
  std::string fault_;
  bool more_draws_help_ = false;
  bool unexplored_tails_ = false;
};

}  // namespace

Inference infer(Problem& problem, bool full_rank_possible) { return Ladder(problem, full_rank_possible).run(); }

}  // namespace logis::host
