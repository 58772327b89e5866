#include "host/inference/laplace.hpp"

#include <numbers>

namespace logis::host {
namespace {

constexpr int kMostNewtonSteps = 200;
constexpr double kUsualNewtonSteps = 4;

// A large table starts from the mode of every 13th row, if that leaves enough of them.
constexpr size_t kThinning = 13;
constexpr size_t kLeastThinnedRows = 1000;
constexpr size_t kLeastThinnedRowsPerCoefficient = 20;
constexpr double kCheapPassProducts = 1e8;  // under this, the mode is found exactly

// The line search.
constexpr int kMostTries = 40;
constexpr double kSufficientGain = 1e-4;  // Armijo's share of what the slope promises
constexpr double kObjectiveRounding = 1e-13;
constexpr double kLeastShrinking = 0.5;
constexpr double kMostShrinking = 0.05;

// Tolerances are on the Newton decrement: the squared distance to the mode in posterior sds, whatever the units.
constexpr double kExactTolerance = 1e-14;
constexpr double kSamplingTolerance = 1e-3;  // the weights correct the rest, so a large table is spared a pass
constexpr double kConvergedTolerance = 10 * kSamplingTolerance;
constexpr double kThinnedTolerance = 0.5;

Laplace newton(Problem& problem, kernels::Likelihood& likelihood, Vector start, double tolerance) {
  Laplace fit;
  Gaussian& gaussian = fit.gaussian;
  gaussian.mean = std::move(start);
  fit.likelihood = Expansion(likelihood.expand(span_of(gaussian.mean)));
  const auto log_prior = [&](const Vector& point) { return problem.prior.stand_in(point).value; };
  for (int steps = 0;; ++steps) {
    problem.report("finding the mode", share_done(steps, kUsualNewtonSteps));
    const Prior::StandIn prior = problem.prior.stand_in(gaussian.mean);
    Matrix precision = fit.likelihood.curvature;
    precision.diagonal() += prior.curvature;
    double jitter = 0;
    gaussian.factor = covariance_factor(precision, problem.threads, jitter);
    const Vector gradient = fit.likelihood.gradient + prior.gradient;
    const Vector step = gaussian.covariance_times(gradient);
    const double decrement = step.dot(gradient);
    if (decrement > tolerance && steps < kMostNewtonSteps &&
        line_search(likelihood, log_prior, step, decrement, gaussian.mean, fit.likelihood)) {
      continue;
    }
    problem.jitter = jitter;
    fit.converged = decrement < kConvergedTolerance;
    fit.log_evidence = fit.likelihood.value + problem.prior.log_density(gaussian.mean) + decrement / 2 +
                       gaussian.log_det_factor() +
                       static_cast<double>(problem.size()) * std::log(2 * std::numbers::pi) / 2;
    return fit;
  }
}

}  // namespace

bool line_search(kernels::Likelihood& likelihood, const std::function<double(const Vector&)>& penalty,
                 const Vector& step, double slope, Vector& point, Expansion& at) {
  const double before = at.value + penalty(point);
  const double rounding = kObjectiveRounding * std::fabs(before);
  double length = 1;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const Vector trial = point + length * step;
    Expansion there(likelihood.expand(span_of(trial)));
    const double gain = there.value + penalty(trial) - before;
    if (gain >= kSufficientGain * length * slope - rounding) {
      point = trial;
      at = std::move(there);
      return true;
    }
    if (length * slope < rounding) break;
    // The peak of the parabola through both ends, within bounds.
    length *= std::fmin(std::fmax(length * slope / (2 * (length * slope - gain)), kMostShrinking), kLeastShrinking);
  }
  return false;
}

Laplace fit_laplace(Problem& problem) {
  const bool large = problem.row_count >
                     kThinning * std::max(kLeastThinnedRows, kLeastThinnedRowsPerCoefficient * to_size(problem.size()));
  Vector start = Vector::Zero(problem.size());
  if (large) start = newton(problem, *problem.thinned(kThinning), start, kThinnedTolerance).gaussian.mean;
  const double products_in_pass =
      static_cast<double>(problem.row_count) * std::pow(static_cast<double>(problem.size()), 2);
  const bool exact = (!large && products_in_pass < kCheapPassProducts) || problem.options.method == Method::laplace;
  return newton(problem, problem.likelihood(), start, exact ? kExactTolerance : kSamplingTolerance);
}

}  // namespace logis::host
