#include "host/inference/laplace.hpp"

#include <numbers>
#include <utility>

namespace logis::host {
namespace {

constexpr int kMostNewtonSteps = 200;
constexpr double kUsualNewtonSteps = 4;

// A large table starts from the mode of every 13th row, if that leaves enough of them.
constexpr size_t kThinning = 13;
constexpr size_t kLeastThinnedRows = 1000;
constexpr size_t kLeastThinnedRowsPerCoefficient = 20;
constexpr size_t kRowsPerCoefficientToThinTwice = 1000;  // with fewer, a rare level misleads more than the sample helps
constexpr double kCheapPassProducts = 1e8;               // under this, the mode is found exactly

// Steps that need only the gradient.
constexpr size_t kLeastSlopesInExpansion = 3;
constexpr size_t kExpansionsWorthOfSlopes = 2;
constexpr size_t kMostSlopes = 40;
constexpr int kMostClimbs = 4;
constexpr double kDecrementForOneStep = 0.05;  // from here, a step of Newton's is enough
constexpr double kLastSlopeDecrement = 0.01;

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

using Expand = kernels::Quadratic (kernels::Likelihood::*)(std::span<const double>);

bool search_line(kernels::Likelihood& likelihood, Expand expand, const std::function<double(const Vector&)>& penalty,
                 const Vector& step, double slope, Vector& point, Expansion& at) {
  const double before = at.value + penalty(point);
  const double rounding = kObjectiveRounding * std::fabs(before);
  double length = 1;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const Vector trial = point + length * step;
    Expansion there((likelihood.*expand)(span_of(trial)));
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

bool has_cheap_slopes(const Problem& problem, const kernels::Likelihood& likelihood) {
  return &likelihood == &problem.likelihood() && likelihood.slopes_in_expansion() >= kLeastSlopesInExpansion &&
         static_cast<double>(problem.row_count) * std::pow(static_cast<double>(problem.size()), 2) >=
             kCheapPassProducts;
}

/// Limited-memory BFGS from an earlier covariance, which spares the passes that would find new ones. It moves `point`
/// uphill from `at`, and returns whether it did.
bool climb_by_slopes(Problem& problem, const Gaussian& earlier, Vector& point, Expansion at) {
  const auto log_prior = [&](const Vector& there) { return problem.prior.stand_in(there).value; };
  std::vector<std::pair<Vector, Vector>> history;  // each move, and the fall in the gradient
  Vector gradient = at.gradient + problem.prior.stand_in(point).gradient;
  const size_t most = std::min(kExpansionsWorthOfSlopes * problem.likelihood().slopes_in_expansion(), kMostSlopes);
  for (size_t passes = 0; passes < most; ++passes) {
    problem.progress(0);
    Vector step = gradient;
    std::vector<double> shares(history.size());
    for (size_t k = history.size(); k-- > 0;) {
      const auto& [move, fall] = history[k];
      step -= (shares[k] = move.dot(step) / move.dot(fall)) * fall;
    }
    step = earlier.covariance_times(step);
    if (!history.empty())
      step *= history.back().first.dot(history.back().second) /
              history.back().second.dot(earlier.covariance_times(history.back().second));
    for (size_t k = 0; const auto& [move, fall] : history)
      step += (shares[k++] - fall.dot(step) / move.dot(fall)) * move;
    const double decrement = step.dot(gradient);
    const Vector before = point;
    if (decrement < kLastSlopeDecrement) point += step;  // so short a step is safe, and Newton's method follows
    if (decrement < kLastSlopeDecrement) return true;
    if (!search_line(problem.likelihood(), &kernels::Likelihood::expand_to_slope, log_prior, step, decrement, point,
                     at))
      return passes > 0;
    const Vector old_gradient = std::exchange(gradient, at.gradient + problem.prior.stand_in(point).gradient);
    if ((point - before).dot(old_gradient - gradient) > 0)
      history.emplace_back(point - before, old_gradient - gradient);
  }
  return true;
}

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
    if (decrement > kDecrementForOneStep && steps < kMostClimbs && has_cheap_slopes(problem, likelihood) &&
        climb_by_slopes(problem, gaussian, gaussian.mean, fit.likelihood)) {
      fit.likelihood = Expansion(likelihood.expand(span_of(gaussian.mean)));
      continue;
    }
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
  return search_line(likelihood, &kernels::Likelihood::expand, penalty, step, slope, point, at);
}

Laplace fit_laplace(Problem& problem) {
  const size_t least_rows = std::max(kLeastThinnedRows, kLeastThinnedRowsPerCoefficient * to_size(problem.size()));
  const bool large = problem.row_count > kThinning * least_rows;
  Vector start = Vector::Zero(problem.size());
  const auto find_mode_of_every = [&](size_t step) {
    Laplace found = newton(problem, *problem.rows().likelihood(problem.backend(), step), start, kThinnedTolerance);
    start = found.gaussian.mean;
    return found;
  };
  if (problem.row_count > kThinning * kThinning * kRowsPerCoefficientToThinTwice * to_size(problem.size()) &&
      problem.rows().is_at_hand())
    find_mode_of_every(kThinning * kThinning);
  if (large) {
    const Laplace sampled = find_mode_of_every(kThinning);
    if (has_cheap_slopes(problem, problem.likelihood())) {
      climb_by_slopes(problem, {{}, sampled.gaussian.factor / std::sqrt(kThinning)}, start,
                      Expansion(problem.likelihood().expand_to_slope(span_of(start))));
    }
  }
  const double products_in_pass =
      static_cast<double>(problem.row_count) * std::pow(static_cast<double>(problem.size()), 2);
  const bool exact = (!large && products_in_pass < kCheapPassProducts) || problem.options.method == Method::laplace;
  return newton(problem, problem.likelihood(), start, exact ? kExactTolerance : kSamplingTolerance);
}

}  // namespace logis::host
