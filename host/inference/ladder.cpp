#include "host/inference/ladder.hpp"

#include "host/inference/missed_modes.hpp"
#include "host/inference/smc.hpp"
#include "host/inference/stretch.hpp"

namespace logis::host {
namespace {

// A passing Pareto k is not enough when few draws carry the weight: the tail that matters may not have been seen.
constexpr double kLeastLaplaceEfficiency = 0.65;
constexpr double kLeastPropagatedEfficiency = 0.15;
constexpr double kShareOfPilotToKeep = 0.8;  // of those, in the run that follows the pilot
constexpr double kTrustedKAtNoEfficiency = 0.45;
constexpr double kTrustedKAtLaplaceEfficiency = 0.7;

// The cap on draws, as a multiple of the wanted effective sample size. Weights from the prior are bounded, so a low
// efficiency is slow there, but not treacherous.
constexpr double kStudentCap = 32;
constexpr double kPriorCap = 500;

// With no pilot, these size the first batch.
constexpr double kUsualStudentEfficiency = 0.9;
constexpr double kUsualPriorEfficiency = 0.25;

constexpr double kLeastExplorableTailIndex = 5;  // under this, a tail left unexplored would spoil the sd

// The mode lies about d / sqrt(n) sds from the mean, so with many coefficients a costly pilot from it is sure to fail.
constexpr double kHopelessSquaresPerRow = 2.5;
constexpr double kCheapPilotProducts = 1e9;

// The work of SMC, for choosing a device.
constexpr double kUsualGradients = 150;
constexpr double kPairsInGradient = 6;  // two products in float, and a sigmoid

double largest_trusted_k(double efficiency) {
  return std::lerp(kTrustedKAtNoEfficiency, kTrustedKAtLaplaceEfficiency, efficiency / kLeastLaplaceEfficiency);
}

class Ladder {
 public:
  Ladder(Problem& problem, const RowSpace* row_space)
      : problem_(problem), prior_(problem.prior), row_space_(row_space), laplace_(fit_laplace(problem)) {
    if (!is_wide()) identification_ = identify(problem, laplace_);
    problem.seconds.laplace = stopwatch_.lap();
  }

  Inference run() && {
    SamplerResult result = run_method();
    if (!result.fault && result.method != Method::laplace) result.fault = fault_beyond_weights(result);
    transport_->complete(result.sample);
    problem_.seconds.sample = stopwatch_.lap() - problem_.seconds.refine;
    return {std::move(laplace_), std::move(identification_), std::move(failed_), start_, std::move(result)};
  }

 private:
  SamplerResult run_method() {
    switch (problem_.options.method) {
      case Method::importance_sampling: return sample_from_laplace();
      case Method::smc: return smc();
      case Method::prior:
        return sample_from_prior(problem_, kUsualPriorEfficiency, kPriorCap, start_from(Start::prior));
      case Method::laplace: return approximate(problem_, start_from(Start::laplace), laplace_.log_evidence);
      case Method::automatic: break;
    }
    return climb();
  }

  SamplerResult climb() {
    // A heavy-tailed prior can give a mode that misleads, and a pilot drawn around it would not tell.
    const auto width = static_cast<double>(problem_.size());
    const auto rows = static_cast<double>(problem_.row_count);
    const bool is_worth_a_pilot =
        width * width < kHopelessSquaresPerRow * rows || width * width * rows < kCheapPilotProducts;
    if (!prior_.has_heavy_tails() && is_worth_a_pilot) {
      if (auto result = try_from(Start::laplace)) return std::move(*result);
    }
    if (auto result = try_from(Start::expectation_propagation)) return std::move(*result);
    return smc();
  }

  std::optional<SamplerResult> try_from(Start start) {
    TargetDensity target = target_from(start);
    const auto misses_mode = [&](const Sample& sample) { return missed_mode(sample).has_value(); };
    return try_rung(problem_, target, start, misses_mode, failed_);
  }

  SamplerResult sample_from_laplace() {
    if (prior_.has_heavy_tails()) propagated();  // as a second opinion on the mode
    TargetDensity target = target_from(Start::laplace);
    return plain_importance_sampling(problem_, target);
  }

  SamplerResult smc() {
    transport_.reset();  // the backend may change
    const auto particles = static_cast<double>(smc_particle_count(problem_.options));
    problem_.expect(kUsualGradients * kPairsInGradient * static_cast<double>(problem_.row_count) * particles,
                    2 * kUsualGradients);
    TargetDensity target = target_from(Start::expectation_propagation);
    return sample_by_smc(problem_, target);
  }

  std::optional<Fault> missed_mode(const Sample& sample) const {
    if (!propagated_ || !prior_.has_heavy_tails()) return {};
    return find_missed_mode(sample, prior_, *propagated_, identification_);
  }

  std::optional<Fault> fault_beyond_weights(const SamplerResult& result) const {
    if (const std::optional<Fault> missed = missed_mode(result.sample)) return missed;
    const bool has_unstretched_tail = is_wide() || (start_ == Start::laplace && !identification_.pivots.empty());
    if (start_ != Start::prior && has_unstretched_tail && prior_.tail_index() < kLeastExplorableTailIndex)
      return Fault{Fault::unexplored_tails};
    return {};
  }

  TargetDensity target_from(Start start) {
    Transport& transport = start_from(start);
    return {problem_, transport, start == Start::laplace ? laplace_.likelihood : propagated().likelihood};
  }

  Transport& start_from(Start start) {
    start_ = start;
    transport_.reset();
    const Gaussian frame = start == Start::prior     ? Gaussian{prior_.location, prior_.scale.asDiagonal()}
                           : start == Start::laplace ? laplace_.gaussian
                                                     : propagated().gaussian;
    if (row_space_ != nullptr) {
      transport_ = std::make_unique<RowSpaceTransport>(problem_, frame, *row_space_);
    } else if (start == Start::expectation_propagation && !identification_.pivots.empty()) {
      transport_ = std::make_unique<StretchedTransport>(problem_, frame, identification_);
    } else {
      transport_ = std::make_unique<Transport>(problem_, frame);
    }
    return *transport_;
  }

  const Propagated& propagated() {
    if (!propagated_) {
      const Stopwatch stopwatch;
      propagated_ = propagate_expectations(problem_, laplace_);
      problem_.seconds.refine = stopwatch.seconds();
    }
    return *propagated_;
  }

  /// With more coefficients than rows, the data identify none of them.
  bool is_wide() const { return row_space_ != nullptr || problem_.is_wide(); }

  Stopwatch stopwatch_;
  Problem& problem_;
  const Prior& prior_;
  const RowSpace* row_space_;
  Laplace laplace_;
  Identification identification_;
  std::optional<Propagated> propagated_;
  Start start_ = Start::laplace;
  std::unique_ptr<Transport> transport_;  ///< The latest sampler's.
  std::vector<FailedRung> failed_;
};

}  // namespace

std::optional<SamplerResult> try_rung(Problem& problem, Target& target, Start start,
                                      const std::function<bool(const Sample&)>& misses_mass,
                                      std::vector<FailedRung>& failed, std::optional<double> own_least_efficiency) {
  const double least_efficiency =
      own_least_efficiency.value_or(start == Start::laplace ? kLeastLaplaceEfficiency : kLeastPropagatedEfficiency);
  FailedRung rung{start, pilot_efficiency(problem, target)};
  if (rung.efficiency >= least_efficiency) {
    SamplerResult result = sample_from_student_t(problem, target, rung.efficiency, 2 / least_efficiency);
    rung = {start, result.efficiency(), result.pareto_k};
    // With few draws no rung could pass, and the pilot has said that this one is good.
    const bool passes = problem.options.draws.value_or(kPilotDraws) < kPilotDraws ||
                        (!result.fault && result.pareto_k < largest_trusted_k(rung.efficiency) &&
                         rung.efficiency >= kShareOfPilotToKeep * least_efficiency);
    rung.missed_mode = passes && misses_mass(result.sample);
    if (passes && !rung.missed_mode) return result;
  }
  failed.push_back(rung);
  return {};
}

SamplerResult plain_importance_sampling(Problem& problem, Target& target) {
  return sample_from_student_t(problem, target, kUsualStudentEfficiency, kStudentCap);
}

Inference infer(Problem& problem, const RowSpace* row_space) { return Ladder(problem, row_space).run(); }

}  // namespace logis::host
