#include "host/multilevel/ladder.hpp"

#include "host/multilevel/multilevel_density.hpp"
#include "kernels/cpu/draws.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

constexpr double kMostKeptCells = 1e8;
constexpr size_t kLeastKeptDraws = 64;
constexpr size_t kDrawsInConversion = 128;

constexpr double kErrorWorthARefit = 0.05;
constexpr double kErrorWorthARefitInSds = 0.7;

// The log marginal likelihood's slope in the log scale is the slopes' squared length less the variance that the data
// explain. Well above the mode it is near zero if the outcomes are separated, and near minus that variance if not.
constexpr double kLargerScaleFactor = 4;
constexpr double kLeastLargerScale = 1.5;
constexpr double kMostSeparatedFallShare = 0.35;
constexpr double kMostSeparatedFall = 5;
constexpr double kSiteErrorShare = 0.03;

// A scale's map is a little wide, so a posterior that fits it has under 1% of its mass this far out.
constexpr double kTailOfMap = 2.6;
constexpr double kMostMassInTail = 0.03;

// The slopes are least normal where their scale is large, so a poor proposal for them misses that scale's upper tail.
constexpr double kLeastEfficiencyWithSlopeScale = 0.35;

/// Rows of a sample's draws, mirrored ones included.
Matrix draws_at(const Sample& sample, std::span<const Index> chosen) {
  Matrix draws(chosen.size(), sample.deviations.cols());
  for (Index j = 0; j < draws.cols(); ++j) {
    for (Index k = 0; const Index s : chosen)
      draws(k++, j) = s < sample.stored() ? sample.deviations(s, j) : -sample.deviations(s - sample.stored(), j);
  }
  return draws;
}

class MultilevelLadder {
 public:
  MultilevelLadder(Problem& problem, Arrangement& model, kernels::Backend& backend)
      : problem_(problem),
        model_(model),
        at_(propagate_expectations(model, problem)),
        is_stretched_(stretch_if_separated()),
        likelihood_(model, backend, problem),
        target_(std::make_unique<MultilevelDensity>(problem, model, at_, likelihood_, is_stretched_)) {
    if (!is_stretched_) {
      target_->adjust();
      refit_sites();
    }
    problem.seconds.refine = stopwatch_.lap();
  }

  MultilevelInference run() && {
    SamplerResult result = run_method();
    if (!result.fault) result.fault = likelihood_.fault();
    const Sample standard = std::move(result.sample);
    MultilevelInference found{{{}, {}, std::move(failed_), Start::scales, std::move(result)}};
    write_coefficients(standard, found);
    write_effects(standard, found);
    problem_.seconds.sample = stopwatch_.lap();
    return found;
  }

 private:
  /// With few rows a level, the sites put the integrated scale too low. The adjustment finds where it is.
  void refit_sites() {
    if (model_.integrated() == nullptr) return;
    const Vector central = target_->forward(Matrix::Zero(1, problem_.size())).hyperparameters.transpose();
    const Eigen::RowVectorXd errors = (central - at_.hyperparameters).cwiseAbs();
    const Eigen::RowVectorXd limits = (kErrorWorthARefitInSds * at_.hyperparameter_sds).cwiseMax(kErrorWorthARefit);
    if ((model_.integrated()->scale.of(errors).array() < model_.integrated()->scale.of(limits).array()).all()) return;
    propagate_again(model_, problem_, *model_.integrated(), central, at_);
    target_ = std::make_unique<MultilevelDensity>(problem_, model_, at_, likelihood_, false);
    target_->adjust();
  }

  SamplerResult run_method() {
    const auto misses_tail = [&](const Sample& sample) { return missed_tail(sample).has_value(); };
    // Hamiltonian moves hardly mix on inexact integrals, and their result could not be trusted either.
    const bool is_hopeless = problem_.options.method == Method::automatic && likelihood_.fault();
    if (problem_.options.method == Method::importance_sampling || is_hopeless) {
      SamplerResult result = plain_importance_sampling(problem_, *target_);
      if (!result.fault) result.fault = missed_tail(result.sample);
      if (is_hopeless) result.fault = likelihood_.fault();
      return result;
    }
    if (problem_.options.method == Method::automatic && !is_stretched_) {
      const std::optional<double> least =
          problem_.options.prior.learn_scale ? std::optional(kLeastEfficiencyWithSlopeScale) : std::nullopt;
      if (auto result = try_rung(problem_, *target_, Start::scales, misses_tail, failed_, least))
        return std::move(*result);
    }
    return sample_by_smc(problem_, *target_);
  }

  std::optional<Fault> missed_tail(const Sample& sample) const {
    for (Index j = model_.parameters(); j < problem_.size(); ++j) {
      const Vector values = sample.mirror(sample.deviations.col(j).cast<double>());
      const double mass = (values.array().abs() > kTailOfMap).select(sample.weights, 0).sum();
      if (mass > kMostMassInTail) return Fault{Fault::missed_scale_tail, mass, kMostMassInTail};
    }
    return {};
  }

  /// If the slopes can separate the outcomes, the likelihood does not fall as their scale grows. The scale then keeps
  /// its prior's tail, which sites at its mode would hide, and the slopes are best sampled as multiples of it.
  bool stretch_if_separated() {
    const ParameterSet& slopes = model_.sets[0];
    if (slopes.scale.kind != LearntScale::slopes) return false;
    ConditionalGaussian steep = at_;
    Vector larger = at_.hyperparameters;
    larger[0] = std::max(larger[0] + std::log(kLargerScaleFactor), std::log(kLeastLargerScale));
    propagate_again(model_, problem_, slopes, larger, steep);
    const LevelMoments moments = steep.moments_of(slopes);
    const double explained = (1 - moments.covariances.array()).sum();
    const double fall = explained - moments.means.squaredNorm();
    if (fall > std::min(kMostSeparatedFallShare * explained, kMostSeparatedFall + kSiteErrorShare * explained)) {
      if (model_.integrated() != nullptr)
        propagate_again(model_, problem_, slopes, at_.hyperparameters, steep);  // for the sites
      return false;
    }
    at_ = std::move(steep);
    return true;
  }

  /// Calls `body(first, path)` for runs of the chosen draws.
  template <class Body>
  void for_each_path(const Sample& standard, std::span<const Index> chosen, const Body& body) const {
    kernels::parallel_ranges(problem_.threads, chosen.size(), kDrawsInConversion, [&](size_t first, size_t count) {
      body(to_index(first), target_->forward(draws_at(standard, chosen.subspan(first, count))));
    });
  }

  void write_coefficients(const Sample& standard, MultilevelInference& found) {
    const kernels::RandomKey key = problem_.new_key();
    const Matrix central_point = target_->forward(Matrix::Zero(1, problem_.size())).points;
    Sample& sample = found.inference.result.sample;
    sample = {model_.coefficients(central_point, Matrix::Constant(1, 1, -HUGE_VAL), key).transpose(),
              {},
              standard.weights,
              standard.ancestors};
    std::vector<Index> all;
    for (Index s = 0; s < sample.count(); ++s) {
      all.push_back(s);
      if (standard.ancestors.empty()) sample.ancestors.push_back(s % standard.stored());
    }
    sample.deviations.resize(sample.count(), sample.centre.size());
    found.hyperparameters.resize(sample.count(), model_.hyperparameters);
    for_each_path(standard, all, [&](Index first, const ScaledTransport::Path& path) {
      const Matrix coefficients = model_.coefficients(path.points, path.hyperparameters, key + to_size(first));
      sample.deviations.middleRows(first, path.points.rows()) =
          (coefficients.rowwise() - sample.centre.transpose()).cast<float>();
      found.hyperparameters.middleRows(first, path.points.rows()) = path.hyperparameters;
    });
  }

  void write_effects(const Sample& standard, MultilevelInference& found) {
    std::map<size_t, const ParameterSet*> groupings;
    Index effects = 0;
    for (const ParameterSet& set : model_.sets) {
      if (set.scale.kind != LearntScale::grouping) continue;
      groupings[set.scale.index] = &set;
      effects += set.count * set.effects();
    }
    if (groupings.empty()) return;
    problem_.report("drawing the levels' effects", 0);
    const size_t count = kept_draw_count(static_cast<double>(effects), problem_.options);
    for (const size_t s :
         kernels::cpu::resample(span_of(standard.weights), count, kernels::Random(problem_.new_key()).uniform()))
      found.kept.push_back(to_index(s));
    Matrix points(count, model_.rows.layout.point_size());
    for_each_path(standard, found.kept, [&](Index first, const ScaledTransport::Path& path) {
      points.middleRows(first, path.points.rows()) = path.points;
    });
    found.effects.resize(points.rows(), effects);
    for (Index first = 0; const auto& [index, set] : groupings) {
      auto own = found.effects.middleCols(first, set->count * set->effects());
      first += own.cols();
      if (set->is_integrated()) likelihood_.draw_effects(points, problem_.new_key(), own);
      for (Index j = 0; j < own.cols() && !set->is_integrated(); ++j)
        own.col(j) = points.col(set->first_of(j % set->effects()) + j / set->effects()).cast<float>();
    }
  }

  Stopwatch stopwatch_;
  Problem& problem_;
  Arrangement& model_;
  ConditionalGaussian at_;
  bool is_stretched_;
  AuditedLikelihood likelihood_;
  std::unique_ptr<MultilevelDensity> target_;
  std::vector<FailedRung> failed_;
};

}  // namespace

size_t kept_draw_count(double effects, const FitOptions& options) {
  const size_t wanted = options.draws.value_or(kernels::round_up(static_cast<size_t>(options.ess), kLeastKeptDraws));
  return std::min(wanted, std::max(static_cast<size_t>(kMostKeptCells / effects), kLeastKeptDraws));
}

MultilevelInference infer(Problem& problem, Arrangement& model, kernels::Backend& backend) {
  return MultilevelLadder(problem, model, backend).run();
}

}  // namespace logis::host
