#include "host/inference/smc.hpp"

#include <numeric>
#include <utility>

#include "host/inference/hamiltonian.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

constexpr double kStageEfficiency = 0.7;
constexpr double kLargestStageK = 0.3;
constexpr double kLeastStepShare = 1e-12;
constexpr int kStepBisections = 14;
constexpr double kForgottenCorrelation = 0.3;
constexpr double kStuckCorrelation = 2 * kForgottenCorrelation;
constexpr int kMostMovesInStage = 25;
constexpr size_t kMostStages = 300;
constexpr size_t kMostGradients = 20'000;
constexpr Index kLeastParticles = 1024;
constexpr Index kPlannedSnapshots = 3;
constexpr Index kMostSnapshots = 16;
constexpr double kLeastAncestors = 40;
constexpr size_t kParticlesPerTailMember = 20;
constexpr size_t kParticleUnit = 64;

// A scale drifts if its mean moves by both this share of its sd and this many standard errors.
constexpr double kLeastDrift = 0.12;
constexpr double kLeastDriftInErrors = 4;
constexpr int kMostSettlingRounds = 6;

// The spare half covers the correlation between snapshots, and the noise in the least of many measured sizes.
constexpr double kDrawsPerEffectiveDraw = 1.55;

/// Weights for a temperature step, the largest of them one.
struct RelativeWeights {
  RelativeWeights(DrawEngine& engine, const kernels::Values& log_ratios, double peak, double temperature_step)
      : values(engine.make<double>(log_ratios.rows)) {
    engine.run(steps::Exponentiate{values, log_ratios, peak, temperature_step});
    sums = engine.tally(values)[0];
  }

  double efficiency() const { return sums.sum * sums.sum / (sums.squares * static_cast<double>(values.rows)); }

  kernels::Values values;
  kernels::Tally sums;
};

/// Hill's estimate of the weights' Pareto k for a step of one, from the largest log ratios in descending order.
double tail_slope(const std::vector<kernels::Ranked>& largest) {
  double sum = 0;
  for (const kernels::Ranked& entry : largest) sum += entry.value - largest.back().value;
  return sum / static_cast<double>(largest.size() - 1);
}

/// The largest temperature step that keeps the weights efficient. Their tail must also be light, or the efficiency
/// would rest on draws that have not been seen.
double next_temperature_step(DrawEngine& engine, const kernels::Values& log_ratios, double room) {
  const std::vector<kernels::Ranked> largest =
      engine.largest(log_ratios, log_ratios.rows / kParticlesPerTailMember + 1);
  const auto is_efficient = [&](double temperature_step) {
    return RelativeWeights(engine, log_ratios, largest[0].value, temperature_step).efficiency() >= kStageEfficiency;
  };
  const double slope = tail_slope(largest);
  if (slope * room > kLargestStageK && slope < HUGE_VAL) room = kLargestStageK / slope;
  if (is_efficient(room)) return room;
  double low = room * kLeastStepShare;
  double high = room;
  for (int step = 0; step < kStepBisections; ++step) {
    const double middle = std::sqrt(low * high);
    (is_efficient(middle) ? low : high) = middle;
  }
  return low;
}

/// The largest drift of any column between two populations, in its sds; zero if there is none.
double drift_between(const Eigen::Ref<const Batch>& early, const Eigen::Ref<const Batch>& late) {
  const double least = std::max(kLeastDrift, kLeastDriftInErrors * std::sqrt(2 / static_cast<double>(late.rows())));
  double largest = 0;
  for (Index j = 0; j < late.cols(); ++j) {
    const double sd = std::sqrt((late.col(j).array() - late.col(j).mean()).square().mean());
    const double drift = std::fabs(late.col(j).mean() - early.col(j).mean()) / sd;
    if (drift > least) largest = std::max(largest, drift);
  }
  return largest;
}

class Smc {
 public:
  Smc(Problem& problem, Target& target)
      : problem_(problem),
        engine_(problem.draws()),
        target_(target),
        mover_(problem, target),
        count_(smc_particle_count(problem.options)) {
    problem.report("tempering", 0);
    particles_.positions = problem.normals(problem.new_key(), to_size(count_));
    particles_.log_ratios = mover_.log_ratios(particles_.positions);
    ancestors_.resize(to_size(count_));
    std::iota(ancestors_.begin(), ancestors_.end(), 0);
  }

  SmcResult run() {
    while (temperature_ < 1) {
      const bool out_of_time = result_.stages >= kMostStages || mover_.gradient_count() >= kMostGradients;
      if (out_of_time) result_.fault = Fault{Fault::unfinished_tempering, static_cast<double>(result_.stages)};
      reweight(out_of_time ? 1 - temperature_
                           : next_temperature_step(engine_, particles_.log_ratios, 1 - temperature_));
      problem_.report("tempering", std::sqrt(temperature_));
      if (!mix() && !result_.fault && temperature_ == 1) result_.fault = Fault{Fault::no_mixing};
    }
    if (target_.scale_count() > 0 && !result_.fault) settle_scales();
    collect();
    const auto scales = result_.sample.deviations.rightCols(target_.scale_count());
    const Index length = std::min(count_, scales.rows());
    if (const double drift = drift_between(scales.topRows(length), scales.bottomRows(length));
        drift > 0 && !result_.fault)
      result_.fault = Fault{Fault::drifting_scale, drift, kLeastDrift};
    const double ancestors = 1 / ancestor_shares(Eigen::ArrayXd::Ones(count_)).square().sum();
    if (!result_.fault && ancestors < kLeastAncestors) {
      result_.fault = Fault{Fault::few_ancestors, ancestors, kLeastAncestors};
    }
    return std::move(result_);
  }

 private:
  Eigen::ArrayXd ancestor_shares(const Eigen::ArrayXd& weights) const {
    Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(count_);
    for (Index s = 0; s < count_; ++s) shares[ancestors_[to_size(s)]] += weights[s];
    return shares / weights.sum();
  }

  void reweight(double temperature_step) {
    const double peak = engine_.tally(particles_.log_ratios)[0].first.value;
    const RelativeWeights weights(engine_, particles_.log_ratios, peak, temperature_step);
    const auto count = static_cast<double>(count_);
    temperature_ = temperature_step == 1 - temperature_ ? 1 : temperature_ + temperature_step;
    ++result_.stages;
    result_.log_evidence += temperature_step * peak + std::log(weights.sums.sum / count);
    engine_.run(steps::Divide{weights.values, weights.sums.sum});

    // The ancestors' shares drift by the evidence's error, and by the noise of resampling, which is no error.
    const Eigen::ArrayXd shares = ancestor_shares(to_vector(engine_.download(weights.values)));
    variance_if_mixed_ += (1 / weights.efficiency() - 1) / count;
    result_.log_evidence_se =
        std::sqrt(std::max((shares - 1 / count).square().sum() - resampling_noise_, variance_if_mixed_));

    const std::vector<size_t> parents = engine_.resample(weights.values, kernels::Random(problem_.new_key()).uniform());
    particles_ = {engine_.take(particles_.positions, parents), engine_.take(particles_.log_ratios, parents)};
    const std::vector<Index> elders = ancestors_;
    for (size_t s = 0; s < parents.size(); ++s) ancestors_[s] = elders[parents[s]];
    resampling_noise_ += (ancestor_shares(Eigen::ArrayXd::Ones(count_)) - shares).square().sum();
  }

  /// Moves the particles until they have forgotten where they were. Returns whether they nearly have.
  bool mix() {
    const Particles start = particles_;
    double memory = 1;
    for (int moves = 0; moves < kMostMovesInStage && memory > kForgottenCorrelation; ++moves) {
      mover_.move(particles_, temperature_);
      if (target_.scale_count() > 0 && moves > 0) mover_.redraw_scales(particles_, temperature_);
      memory = engine_.co_moments(start.log_ratios, particles_.log_ratios)[0].correlation(to_size(count_));
      if (memory <= kStuckCorrelation) {
        for (const kernels::CoMoments& sums : engine_.co_moments(start.positions, particles_.positions))
          memory = std::fmax(memory, sums.correlation(to_size(count_)));
      }
      if (mover_.gradient_count() >= 2 * kMostGradients) break;
    }
    return !(memory > kStuckCorrelation);
  }

  /// Moves the particles for as long as that moves a scale.
  void settle_scales() {
    const auto scales = [&]() -> Batch {
      const size_t count = target_.scale_count();
      const std::vector<float> cells =
          engine_.download(particles_.positions.column(to_size(problem_.size()) - count, count));
      return Batch::Map(cells.data(), count_, to_index(count));
    };
    for (int round = 0; round < kMostSettlingRounds; ++round) {
      const Batch before = scales();
      mix();
      if (drift_between(before, scales()) == 0) return;
    }
  }

  /// Keeps the population after each further round of moves, until it is worth the effective sample size.
  void collect() {
    const FitOptions& options = problem_.options;
    Sample& sample = result_.sample;
    sample.centre = target_.frame().mean;
    sample.deviations.resize(0, problem_.size());
    const Index wanted = options.draws ? to_index(*options.draws) : kMostSnapshots * count_;
    while (true) {
      const Index first = sample.stored();
      const Index length = std::min(count_, wanted - first);
      std::vector<size_t> chosen(to_size(length));
      for (Index s = 0; s < length; ++s) chosen[to_size(s)] = to_size(s * count_ / length);
      sample.deviations.conservativeResize(first + length, Eigen::NoChange);
      target_.write_deviations(engine_.take(particles_.positions, chosen), sample.deviations.bottomRows(length));
      for (const size_t s : chosen) sample.ancestors.push_back(ancestors_[s]);
      sample.weights.setConstant(sample.stored(), 1 / static_cast<double>(sample.stored()));

      const bool last = sample.stored() == wanted || (!options.draws && result_.fault);
      if (last || (!options.draws && static_cast<double>(sample.stored()) >= options.ess)) {
        result_.ess = least_ess();
        if (last || result_.ess >= options.ess) return;
      }
      problem_.report("sampling", options.draws
                                      ? static_cast<double>(sample.stored()) / static_cast<double>(wanted)
                                      : static_cast<double>(sample.stored()) / (kDrawsPerEffectiveDraw * options.ess));
      if (!result_.fault) mix();
    }
  }

  double least_ess() const {
    const Sample& sample = result_.sample;
    Vector ess(problem_.size());
    kernels::parallel_for(problem_.threads, to_size(ess.size()), [&](size_t j) {
      Vector values = sample.deviations.col(to_index(j)).cast<double>();
      // A heavy tail may leave no fourth moment, and then no size of sample would settle the variance.
      if (problem_.prior.has_heavy_tails())
        values = (values / target_.frame().factor.row(to_index(j)).norm()).array().asinh();
      ess[to_index(j)] = effective_size(sample, values);
    });
    return std::fmin(ess.allFinite() ? ess.minCoeff() : 1, static_cast<double>(sample.count()));
  }

  Problem& problem_;
  DrawEngine& engine_;
  Target& target_;
  Hamiltonian mover_;
  Index count_;
  Particles particles_;
  std::vector<Index> ancestors_;
  double temperature_ = 0;
  double variance_if_mixed_ = 0;
  double resampling_noise_ = 0;
  SmcResult result_;
};

}  // namespace

Index smc_particle_count(const FitOptions& options) {
  const double draws = options.draws ? static_cast<double>(*options.draws) : kDrawsPerEffectiveDraw * options.ess;
  const size_t count = kernels::round_up(static_cast<size_t>(draws / kPlannedSnapshots) + 1, kParticleUnit);
  return std::max(kLeastParticles, to_index(count));
}

SmcResult run_smc(Problem& problem, Target& target) { return Smc(problem, target).run(); }

}  // namespace logis::host
