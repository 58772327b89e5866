#include "host/multilevel/propagation.hpp"

namespace logis::host {
namespace {

constexpr int kMostScaleSweeps = 100;
constexpr int kSweepsAtFirstScales = 1;
constexpr double kUsualScaleSweeps = 12;
constexpr double kFirstSd = 0.7;

constexpr double kFirstSiteDamping = 0.9;
constexpr double kLeastSiteDamping = 0.2;
constexpr double kSiteDampingCut = 0.7;

// The transport is adjusted afterwards, so these need only be near.
constexpr double kSettledSiteChange = 0.02;
constexpr double kSettledSiteChangeOfEffect = 3e-5;
constexpr double kSettledStepInSds = 0.1;
constexpr double kSettledStep = 0.003;

constexpr double kLongestScaleStep = 0.6;
constexpr double kPriorInformation = 0.7;  // about that of each hyperparameter's own prior
constexpr double kDifferenceStep = 1e-5;

// The sites lag behind a scale, so steps that keep their direction grow.
constexpr double kGainGrowth = 1.3;
constexpr double kMostGain = 2.5;
constexpr double kGainCut = 0.5;

struct ScoringStep {
  Vector step, sds;
};

/// The share of each effect's prior variance that the data remove, as a root mean square over its eigenvalues.
Vector explained_shares(const ConditionalGaussian& at, const ParameterSet& set, const LevelMoments& moments) {
  Vector shares(set.effects());
  for (Index a = 0; a < set.effects(); ++a) {
    const auto variances = moments.covariances.row(a * set.effects() + a);
    shares[a] = (1 - variances.array()).square().sum();
    if (!set.is_integrated())
      shares[a] += at.covariance.block(set.first_of(a), set.first_of(a), set.count, set.count).squaredNorm() -
                   variances.squaredNorm();
  }
  return (shares.cwiseMax(0) / set.count).cwiseSqrt();
}

ScoringStep scoring_step(const ConditionalGaussian& at, const ParameterSet& set) {
  const Covariance& covariance = set.scale.covariance;
  const Index effects = set.effects();
  const Vector own = at.hyperparameters_of(set);
  const LevelMoments moments = at.moments_of(set);
  const auto count = static_cast<double>(set.count);
  const Matrix surplus = moments.means.lazyProduct(moments.means.transpose()) +
                         Vector(moments.covariances.rowwise().sum()).reshaped(effects, effects) -
                         count * Matrix::Identity(effects, effects);
  const Vector roots = explained_shares(at, set, moments).cwiseSqrt();
  const Matrix loading = covariance.loading(own);
  Vector gradient = covariance.gradients(own.transpose(), Matrix::Zero(1, in_triangle(effects, 0))).transpose();
  Matrix directions(effects * effects, own.size());
  for (Index k = 0; k < own.size(); ++k) {
    const Matrix moved = covariance.loading(own + kDifferenceStep * Vector::Unit(own.size(), k));
    const Matrix change = loading.triangularView<Eigen::Lower>().solve(moved - loading) / kDifferenceStep;
    gradient[k] += change.cwiseProduct(surplus).sum();
    directions.col(k) = Matrix(roots.asDiagonal() * (change + change.transpose()) * roots.asDiagonal()).reshaped();
  }
  Matrix information = count / 2 * directions.transpose().lazyProduct(directions);
  information.diagonal().array() += kPriorInformation;
  information.diagonal().head(effects).array() += own.head(effects).array().exp() / covariance.mean_sd();
  double unused = 0;
  const Gaussian error{gradient, covariance_factor(information, 1, unused)};
  return {error.covariance_times(gradient), error.variances().cwiseSqrt()};
}

/// Sets all but the integrated grouping's moments, from the sites.
void solve(const Arrangement& model, const Matrix& integrated_loading, Problem& problem, ConditionalGaussian& at) {
  SiteSums sums = sum_sites(model.rows, integrated_loading, problem.threads);
  Matrix shift = sums.shift.transpose();
  apply_loadings(model, at, true, shift);
  apply_loadings(model, at, true, sums.precision);
  at.precision = sums.precision.transpose();
  apply_loadings(model, at, true, at.precision);

  const Index fixed = model.fixed_prior.size();
  const Vector fixed_mean = at.gaussian.mean.head(fixed);
  const Prior::StandIn prior = model.fixed_prior.stand_in(fixed_mean);
  at.precision.diagonal().head(fixed) += prior.curvature;
  at.precision.diagonal().tail(model.parameters() - fixed).array() += 1;
  shift.leftCols(fixed) += (prior.gradient + prior.curvature.cwiseProduct(fixed_mean)).transpose();
  at.gaussian.factor = covariance_factor(at.precision, problem.threads, problem.jitter);
  at.gaussian.mean = at.gaussian.covariance_times(shift.transpose());
  at.covariance = product(at.gaussian.factor, at.gaussian.factor.transpose(), problem.threads);
}

/// Returns the change in the sites.
double sweep_sites(Arrangement& model, double damping, Problem& problem, ConditionalGaussian& at) {
  const ParameterSet* integrated = model.integrated();
  const Matrix loading =
      integrated == nullptr ? Matrix() : integrated->scale.covariance.loading(at.hyperparameters_of(*integrated));
  solve(model, loading, problem, at);
  Matrix mean = at.gaussian.mean.transpose();
  Matrix covariance = at.covariance;
  apply_loadings(model, at, false, mean);
  apply_loadings(model, at, false, covariance);
  covariance.transposeInPlace();
  apply_loadings(model, at, false, covariance);
  SiteUpdate update = update_sites(model.rows, loading, mean.transpose(), covariance, damping, problem.threads);
  at.integrated = std::move(update.levels);
  return update.change;
}

void settle(Arrangement& model, Problem& problem, ConditionalGaussian& at) {
  double effects = 0;
  for (const ParameterSet& set : model.sets) effects += static_cast<double>(set.count * set.effects());
  double damping = kFirstSiteDamping;
  double previous_change = HUGE_VAL;
  Eigen::ArrayXd gains = Eigen::ArrayXd::Ones(model.hyperparameters);
  Eigen::ArrayXd previous_step = Eigen::ArrayXd::Zero(model.hyperparameters);
  for (int sweep = 0;; ++sweep) {
    problem.report("refining the proposal", share_done(sweep, kUsualScaleSweeps));
    const double change = sweep_sites(model, damping, problem, at);
    Eigen::ArrayXd step(model.hyperparameters);
    for (const ParameterSet& set : model.sets) {
      if (set.scale.covariance.size() == 0) continue;
      ScoringStep own = scoring_step(at, set);
      if (at.held == &set) own.step.setZero();
      step.segment(set.scale.first_hyperparameter, own.step.size()) = own.step;
      at.hyperparameter_sds.segment(set.scale.first_hyperparameter, own.step.size()) = own.sds;
    }
    const bool have_scales_settled =
        (step.abs() < kSettledStep + kSettledStepInSds * at.hyperparameter_sds.array()).all();
    if (sweep == kMostScaleSweeps || !std::isfinite(change + step.sum()) ||
        (have_scales_settled && change < kSettledSiteChange + kSettledSiteChangeOfEffect * effects))
      return;
    if (have_scales_settled && change > previous_change)
      damping = std::max(kSiteDampingCut * damping, kLeastSiteDamping);
    previous_change = change;
    if (sweep < kSweepsAtFirstScales) continue;
    gains =
        (step * previous_step > 0)
            .select((kGainGrowth * gains).min(kMostGain), (step * previous_step < 0).select(kGainCut * gains, gains));
    previous_step = step;
    at.hyperparameters.array() += (gains * step).min(kLongestScaleStep).max(-kLongestScaleStep);
  }
}

}  // namespace

LevelMoments ConditionalGaussian::moments_of(const ParameterSet& set) const {
  if (set.is_integrated()) return integrated;
  const Index effects = set.effects();
  LevelMoments moments{Matrix(effects, set.count), Matrix(effects * effects, set.count)};
  for (Index a = 0; a < effects; ++a) {
    moments.means.row(a) = gaussian.mean.segment(set.first_of(a), set.count);
    for (Index b = 0; b < effects; ++b)
      moments.covariances.row(a * effects + b) =
          covariance.block(set.first_of(a), set.first_of(b), set.count, set.count).diagonal();
  }
  return moments;
}

void apply_loadings(const Arrangement& model, const ConditionalGaussian& at, bool transposed, Matrix& rows) {
  for (const ParameterSet& set : model.sets) {
    if (set.is_integrated()) continue;
    const Matrix loading = set.scale.covariance.loading(at.hyperparameters_of(set));
    const auto effect = [&](Index a) { return rows.middleCols(set.first_of(a), set.count); };
    for (Index k = 0; k < set.effects(); ++k) {
      const Index a = transposed ? k : set.effects() - 1 - k;  // so that each uses only those not yet changed
      effect(a) *= loading(a, a);
      for (Index b = 0; b < set.effects(); ++b) {
        const double weight = transposed ? loading(b, a) : loading(a, b);
        if (b != a && weight != 0) effect(a) += weight * effect(b);
      }
    }
  }
}

ConditionalGaussian propagate_expectations(Arrangement& model, Problem& problem) {
  ConditionalGaussian at{
      Vector::Zero(model.hyperparameters), Vector::Ones(model.hyperparameters), {Vector::Zero(model.parameters())}};
  at.gaussian.mean.head(model.fixed_prior.size()) = model.fixed_prior.location;
  for (const ParameterSet& set : model.sets) {
    if (set.scale.covariance.size() == 0) continue;
    at.hyperparameters.segment(set.scale.first_hyperparameter, set.effects())
        .setConstant(std::log(kFirstSd * std::min(set.scale.covariance.mean_sd(), 1.0)));
  }
  start_sites(model.rows);
  settle(model, problem, at);
  return at;
}

void propagate_again(Arrangement& model, Problem& problem, const ParameterSet& held, const Vector& hyperparameters,
                     ConditionalGaussian& at) {
  at.hyperparameters = hyperparameters;
  at.held = &held;
  settle(model, problem, at);
}

}  // namespace logis::host
