#include "host/inference/rare_event.hpp"

#include "host/inference/expectation.hpp"
#include "host/inference/importance.hpp"
#include "host/inference/student_t.hpp"
#include "host/inference/target_density.hpp"

namespace logis::host {
namespace {

constexpr int kMostPlaneSteps = 100;
constexpr double kPlaneTolerance = 1e-4;  // on the Newton decrement
constexpr double kNarrowingRate = 0.25;

/// Newton's method on the plane normal . theta = bound. The Gaussian is narrowed across the plane, since the posterior
/// falls away from it like an exponential.
Approximation most_probable_point(Problem& problem, const Laplace& laplace, const Vector& normal, double bound) {
  const Vector towards = laplace.gaussian.covariance_times(normal);
  Approximation fit{
      {laplace.gaussian.mean + towards * ((bound - normal.dot(laplace.gaussian.mean)) / normal.dot(towards)), {}}, {}};
  fit.likelihood = Expansion(problem.likelihood().expand(span_of(fit.gaussian.mean)));
  const auto log_prior = [&](const Vector& point) { return problem.prior.stand_in(point).value; };
  for (int steps = 0;; ++steps) {
    const Prior::StandIn prior = problem.prior.stand_in(fit.gaussian.mean);
    Matrix precision = fit.likelihood.curvature;
    precision.diagonal() += prior.curvature;
    fit.gaussian.factor = covariance_factor(precision, problem.threads, problem.jitter);
    const Vector gradient = fit.likelihood.gradient + prior.gradient;
    const Vector across = fit.gaussian.covariance_times(normal);
    const double variance = normal.dot(across);
    const double rate = across.dot(gradient) / variance;
    const Vector step = fit.gaussian.covariance_times(gradient) - rate * across;
    const double decrement = step.dot(gradient);
    if (decrement > kPlaneTolerance && steps < kMostPlaneSteps &&
        line_search(problem.likelihood(), log_prior, step, decrement, fit.gaussian.mean, fit.likelihood)) {
      continue;
    }
    const double narrowing = 1 + kNarrowingRate * std::fabs(rate) * std::sqrt(variance);
    precision += normal * normal.transpose() * ((narrowing * narrowing - 1) / variance);
    fit.gaussian.factor = covariance_factor(precision, problem.threads, problem.jitter);
    return fit;
  }
}

}  // namespace

Expectation half_space_probability(Problem& problem, const Laplace& laplace, const Vector& direction, double bound,
                                   size_t draws, double log_evidence, double log_evidence_se) {
  if (direction.isZero(0)) return {bound > 0 ? 1.0 : 0.0, 0, 0, true};
  // The side without the mode is the rare one.
  const bool complement = direction.dot(laplace.gaussian.mean) < bound;
  const Vector normal = complement ? -direction : direction;
  const Approximation at = most_probable_point(problem, laplace, normal, complement ? -bound : bound);
  Transport transport(problem, at.gaussian);
  TargetDensity target(problem, transport, at.likelihood);
  ImportanceSampler sampler(problem, target, Proposal::student_t(problem, default_df(problem.size())));
  sampler.draw(draws, "sampling the tail");
  const std::vector<double> log_weights = sampler.log_weights();
  const Sample sample = sampler.take_sample();
  const Vector inside = (sample.mirror(sample.deviations.cast<double>() * normal).array() < 0).cast<double>();
  Expectation result = plain(log_weights, inside, to_size(sample.stored()), log_evidence);
  result.mean = std::min(result.mean, 1.0);
  result.se = std::hypot(result.se, result.mean * log_evidence_se);
  if (complement) result.mean = 1 - result.mean;
  return result;
}

}  // namespace logis::host
