#include "host/inference/expectation_propagation.hpp"

#include <algorithm>

namespace logis::host {
namespace {

constexpr int kMostSweeps = 40;
constexpr double kTolerance = 3e-3;  // about the variance that one more sweep would take out of the log weights
constexpr double kUsualSweeps = 6;

// With many coefficients a sweep costs more than the draws it would save, so a Gaussian prior's tolerance grows.
constexpr double kCoefficientsAtTolerance = 30;
constexpr double kMostToleranceGrowth = 50;

constexpr double kDampingOfPriorSites = 0.7;
constexpr double kOscillatingShare = 0.5;  // of the last step, if the next pulls that much straight back
constexpr double kDampingCut = 0.6;
constexpr double kLeastDamping = 0.1;

constexpr double kLeastCavityPrecision = 1e-2;  // a flat cavity would leave a Cauchy prior no variance
constexpr double kLeastSitePrecision = 0.05;    // a negative one could leave no Gaussian at all
constexpr double kSpikeRadiusInSds = 0.25;

/// The Gaussian stand-ins for each coefficient's prior.
struct PriorSites {
  Vector precision;
  Vector shift;  ///< Precision x mean.
};

struct Cavity {
  double precision;
  double shift;
};

/// What the rest of the model says of coefficient j.
Cavity cavity(const Prior& prior, const PriorSites& sites, Index j, double mean, double variance) {
  // One is a large standardised coefficient.
  const double least = kLeastCavityPrecision / std::max({variance, prior.scale[j] * prior.scale[j], 1.0});
  const double precision = 1 / variance - sites.precision[j];
  const double padding = std::max(least - precision, 0.0);
  return {precision + padding, mean / variance - sites.shift[j] + padding * prior.location[j]};
}

PriorSites match_prior(const Prior& prior, const PriorSites& sites, const Gaussian& gaussian) {
  PriorSites matched = sites;
  const Vector variances = gaussian.variances();
  for (Index j = 0; j < prior.size() && !prior.is_gaussian(); ++j) {
    const Cavity rest = cavity(prior, sites, j, gaussian.mean[j], variances[j]);
    const Prior::Tilted tilted = prior.tilt(j, rest.precision, rest.shift, 0);
    matched.precision[j] =
        std::max(1 / tilted.variance - rest.precision,
                 kLeastSitePrecision / (std::pow(tilted.mean - prior.location[j], 2) + tilted.variance));
    matched.shift[j] = tilted.mean * (rest.precision + matched.precision[j]) - rest.shift;
  }
  return matched;
}

}  // namespace

Propagated propagate_expectations(Problem& problem, const Laplace& laplace) {
  const Prior& prior = problem.prior;
  Gaussian gaussian = laplace.gaussian;
  const Prior::StandIn at_mode = prior.stand_in(gaussian.mean);
  PriorSites sites{at_mode.curvature, at_mode.gradient + at_mode.curvature.cwiseProduct(gaussian.mean)};
  Matrix precision = laplace.likelihood.curvature;
  precision.diagonal() += sites.precision;

  double damping = prior.is_gaussian() ? 1 : kDampingOfPriorSites;
  const double tolerance =
      kTolerance * (prior.is_gaussian() ? std::clamp(static_cast<double>(prior.size()) / kCoefficientsAtTolerance, 1.0,
                                                     kMostToleranceGrowth)
                                        : 1);
  double previous_change = 0;
  Vector previous_step = Vector::Zero(problem.size());
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    problem.report("refining the proposal", share_done(sweep, kUsualSweeps));
    Expansion wanted(problem.likelihood().match_moments(gaussian.frame()));
    const PriorSites matched = match_prior(prior, sites, gaussian);
    wanted.curvature.diagonal() += matched.precision;
    wanted.gradient += matched.shift - matched.precision.cwiseProduct(gaussian.mean);
    if (!wanted.curvature.allFinite() || !wanted.gradient.allFinite()) break;
    const double back = -previous_step.dot(wanted.gradient);
    if (back > kOscillatingShare * previous_step.dot(precision * previous_step) + kTolerance)
      damping = std::max(kDampingCut * damping, kLeastDamping);

    precision += damping * (wanted.curvature - precision);
    sites.precision += damping * (matched.precision - sites.precision);
    sites.shift += damping * (matched.shift - sites.shift);
    const Vector old_diagonal = gaussian.factor.diagonal();
    gaussian.factor = covariance_factor(precision, problem.threads, problem.jitter);
    previous_step = gaussian.covariance_times(damping * wanted.gradient);
    gaussian.mean += previous_step;
    const double change = (damping * previous_step.dot(wanted.gradient) +
                           2 * (gaussian.factor.diagonal().array() / old_diagonal.array()).log().square().sum()) /
                          (damping * damping);
    const double contraction = prior.is_gaussian() && change < previous_change ? change / previous_change : 1;
    if (contraction * change < tolerance) break;
    previous_change = change;
  }

  Propagated result{{gaussian, Expansion(problem.likelihood().expand(span_of(gaussian.mean)))}};
  if (prior.has_heavy_tails()) {
    const Vector variances = gaussian.variances();
    result.spike_radius = result.spike_mass = kSpikeRadiusInSds * variances.cwiseSqrt();
    for (Index j = 0; j < prior.size(); ++j) {
      const Cavity rest = cavity(prior, sites, j, gaussian.mean[j], variances[j]);
      result.spike_mass[j] = prior.tilt(j, rest.precision, rest.shift, result.spike_radius[j]).mass_near_location;
    }
  }
  return result;
}

}  // namespace logis::host
