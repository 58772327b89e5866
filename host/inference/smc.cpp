#include "host/inference/smc.hpp"

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "host/inference/hamiltonian.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

constexpr double kStageEfficiency = 0.7;
constexpr double kLargestStageK = 0.3;
constexpr double kForgottenCorrelation = 0.3;
constexpr int kMostMovesInStage = 25;
constexpr size_t kMostStages = 300;
constexpr size_t kMostGradients = 20'000;
constexpr Index kLeastParticles = 1024;
constexpr Index kPlannedSnapshots = 3;
constexpr Index kMostSnapshots = 16;
constexpr double kLeastFamilies = 40;
constexpr size_t kParticlesPerTailMember = 20;

/// Weights for a rise in temperature, the largest of them one.
struct RelativeWeights {
  RelativeWeights(DrawEngine& engine, const kernels::Values& excess, double peak, double rise)
      : values(engine.make<double>(excess.rows)) {
    engine.run(steps::Exponentiate{values, excess, peak, rise});
    sums = engine.tally(values)[0];
  }

  double efficiency() const { return sums.sum * sums.sum / (sums.squares * static_cast<double>(values.rows)); }

  kernels::Values values;
  kernels::Tally sums;
};

/// Hill's estimate of the weights' Pareto k for a rise of one, from the largest excesses in descending order.
double tail_slope(const std::vector<kernels::Ranked>& largest) {
  double sum = 0;
  for (const kernels::Ranked& entry : largest) sum += entry.value - largest.back().value;
  return sum / static_cast<double>(largest.size() - 1);
}

/// The largest rise in temperature that keeps the weights efficient. Their tail must also be light, or the efficiency
/// would rest on draws that have not been seen.
double next_rise(DrawEngine& engine, const kernels::Values& excess, double room) {
  const std::vector<kernels::Ranked> largest = engine.largest(excess, excess.rows / kParticlesPerTailMember + 1);
  const auto is_efficient = [&](double rise) {
    return RelativeWeights(engine, excess, largest[0].value, rise).efficiency() >= kStageEfficiency;
  };
  const double slope = tail_slope(largest);
  if (slope * room > kLargestStageK && slope < HUGE_VAL) room = kLargestStageK / slope;
  if (is_efficient(room)) return room;
  double low = room * 1e-12;
  double high = room;
  for (int step = 0; step < 14; ++step) {
    const double middle = std::sqrt(low * high);
    (is_efficient(middle) ? low : high) = middle;
  }
  return low;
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
    particles_.excess = mover_.excess(particles_.positions);
    families_.resize(to_size(count_));
    std::iota(families_.begin(), families_.end(), 0);
  }

  SmcResult run() {
    while (beta_ < 1) {
      const bool out_of_time = result_.stages >= kMostStages || mover_.gradient_count() >= kMostGradients;
      if (out_of_time) result_.fault = fmt::format("tempering had not finished after {} stages", result_.stages);
      reweight(out_of_time ? 1 - beta_ : next_rise(engine_, particles_.excess, 1 - beta_));
      problem_.report("tempering", std::sqrt(beta_));
      if (!mix() && result_.fault.empty() && beta_ == 1) result_.fault = "the particles do not mix";
    }
    collect();
    const double families = 1 / family_shares(Eigen::ArrayXd::Ones(count_)).square().sum();
    if (result_.fault.empty() && families < kLeastFamilies) {
      result_.fault = fmt::format("the particles descend from only {:.0f} ancestors", families);
    }
    return std::move(result_);
  }

 private:
  Eigen::ArrayXd family_shares(const Eigen::ArrayXd& weights) const {
    Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(count_);
    for (Index s = 0; s < count_; ++s) shares[families_[to_size(s)]] += weights[s];
    return shares / weights.sum();
  }

  void reweight(double rise) {
    const double peak = engine_.tally(particles_.excess)[0].first.value;
    const RelativeWeights weights(engine_, particles_.excess, peak, rise);
    const auto count = static_cast<double>(count_);
    beta_ = rise == 1 - beta_ ? 1 : beta_ + rise;
    ++result_.stages;
    result_.log_evidence += rise * peak + std::log(weights.sums.sum / count);
    engine_.run(steps::Divide{weights.values, weights.sums.sum});

    // The families' shares drift by the evidence's error, and by the noise of resampling, which is no error.
    const Eigen::ArrayXd shares = family_shares(to_vector(engine_.download(weights.values)));
    variance_if_mixed_ += (1 / weights.efficiency() - 1) / count;
    result_.log_evidence_se =
        std::sqrt(std::max((shares - 1 / count).square().sum() - resampling_noise_, variance_if_mixed_));

    const std::vector<size_t> parents = engine_.resample(weights.values, kernels::Random(problem_.new_key()).uniform());
    particles_ = {engine_.take(particles_.positions, parents), engine_.take(particles_.excess, parents)};
    const std::vector<Index> elders = families_;
    for (size_t s = 0; s < parents.size(); ++s) families_[s] = elders[parents[s]];
    resampling_noise_ += (family_shares(Eigen::ArrayXd::Ones(count_)) - shares).square().sum();
  }

  /// Moves the particles until they have forgotten where they were. Returns whether they nearly have.
  bool mix() {
    const Particles start = particles_;
    double memory = 1;
    for (int moves = 0; moves < kMostMovesInStage && memory > kForgottenCorrelation; ++moves) {
      mover_.move(particles_, beta_);
      memory = engine_.co_moments(start.excess, particles_.excess)[0].correlation(to_size(count_));
      if (memory <= 2 * kForgottenCorrelation) {
        for (const kernels::CoMoments& sums : engine_.co_moments(start.positions, particles_.positions))
          memory = std::fmax(memory, sums.correlation(to_size(count_)));
      }
      if (mover_.gradient_count() >= 2 * kMostGradients) break;
    }
    return !(memory > 2 * kForgottenCorrelation);
  }

  /// Keeps the population after each further round of moves, until it is worth the effective sample size.
  void collect() {
    const FitOptions& options = problem_.options;
    Sample& sample = result_.sample;
    sample.centre = target_.gaussian().mean;
    sample.deviations.resize(0, problem_.size());
    const Index wanted = options.draws ? to_index(*options.draws) : kMostSnapshots * count_;
    while (true) {
      const Index first = sample.stored();
      const Index length = std::min(count_, wanted - first);
      std::vector<size_t> chosen(to_size(length));
      for (Index s = 0; s < length; ++s) chosen[to_size(s)] = to_size(s * count_ / length);
      sample.deviations.conservativeResize(first + length, Eigen::NoChange);
      target_.write_deviations(engine_.take(particles_.positions, chosen), sample.deviations.bottomRows(length));
      for (const size_t s : chosen) sample.families.push_back(families_[s]);
      sample.weights.setConstant(sample.stored(), 1 / static_cast<double>(sample.stored()));

      const bool last = sample.stored() == wanted || (!options.draws && !result_.fault.empty());
      if (last || (!options.draws && static_cast<double>(sample.stored()) >= options.ess)) {
        result_.ess = least_ess();
        if (last || result_.ess >= options.ess) return;
      }
      problem_.report("sampling", options.draws ? static_cast<double>(sample.stored()) / static_cast<double>(wanted)
                                                : static_cast<double>(sample.stored()) / (1.5 * options.ess));
      if (result_.fault.empty()) mix();
    }
  }

  double least_ess() const {
    const Sample& sample = result_.sample;
    Vector ess(problem_.size());
    kernels::parallel_for(problem_.threads, to_size(ess.size()), [&](size_t j) {
      Vector values = sample.deviations.col(to_index(j)).cast<double>();
      // A heavy tail may leave no fourth moment, and then no size of sample would settle the variance.
      if (problem_.prior.has_heavy_tails())
        values = (values / target_.gaussian().factor.row(to_index(j)).norm()).array().asinh();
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
  std::vector<Index> families_;
  double beta_ = 0;
  double variance_if_mixed_ = 0;
  double resampling_noise_ = 0;
  SmcResult result_;
};

}  // namespace

Index smc_particle_count(const FitOptions& options) {
  // The spare half covers the correlation between snapshots, and the noise in the least of many measured sizes.
  const double draws = options.draws ? static_cast<double>(*options.draws) : 1.55 * options.ess;
  const size_t count = kernels::round_up(static_cast<size_t>(draws / kPlannedSnapshots) + 1, 64);
  return std::max(kLeastParticles, to_index(count));
}

SmcResult run_smc(Problem& problem, Target& target) { return Smc(problem, target).run(); }

}  // namespace logis::host
