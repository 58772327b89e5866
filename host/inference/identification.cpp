// Newton's method goes on from the mode without the prior. If the maximum likelihood exists, the steps soon stop moving
// any logit. Under separation each step moves some logit by one or more, and the variances along it explode.
#include "host/inference/identification.hpp"

namespace logis::host {
namespace {

constexpr double kRidge = 1e-11;              // a share of the diagonal, so that dependent columns still factor
constexpr double kDependentInflation = 1e7;   // of a variance, over what it would be with no other column
constexpr double kSeparatingInflation = 1e3;  // of a variance, over what it was at the mode
constexpr double kSeparatingLogitStep = 0.5;
constexpr double kSettledDecrement = 1e-6;
constexpr double kUsualPriorFreeSteps = 8;
constexpr int kMostPriorFreeSteps = 50;

/// A pivoted Cholesky factorisation of the prior-free covariance, for as long as it dwarfs the posterior's.
void find_flat_directions(const Gaussian& free, const Vector& posterior_variances, int threads, Identification& found) {
  Matrix covariance = product(free.factor, free.factor.transpose(), threads);
  Matrix directions(covariance.rows(), covariance.rows());
  Index count = 0;
  Index pivot = 0;
  while ((covariance.diagonal().array() / posterior_variances.array()).maxCoeff(&pivot) > kSeparatingInflation &&
         count < directions.cols()) {
    const Vector column = covariance.col(pivot);
    const Vector direction = column / column[pivot];
    covariance.noalias() -= direction * column.transpose();
    for (Index k = 0; k < count; ++k) directions.col(k) -= directions(pivot, k) * direction;
    directions.col(count++) = direction;
    found.pivots.push_back(pivot);
  }
  found.flat_directions = directions.leftCols(count);
}

}  // namespace

Identification identify(Problem& problem, const Laplace& laplace) {
  Expansion at = laplace.likelihood;
  const Vector information = (at.curvature.diagonal().array() > 0).select(at.curvature.diagonal(), 1);
  Gaussian free{laplace.gaussian.mean, {}};
  Vector first_variances;
  bool separated = true;
  for (int steps = 0; steps < kMostPriorFreeSteps; ++steps) {
    problem.report("checking for separation", share_done(steps, kUsualPriorFreeSteps));
    Matrix precision = at.curvature;
    precision.diagonal() += kRidge * information;
    double jitter = 0;
    free.factor = covariance_factor(precision, problem.threads, jitter);
    if (steps == 0) first_variances = free.variances();
    const Vector step = free.covariance_times(at.gradient);
    const double decrement = step.dot(at.gradient);
    separated = step.cwiseAbs().dot(problem.column_bounds) > kSeparatingLogitStep;
    if (!separated || decrement < kSettledDecrement) break;
    if (!line_search(
            problem.likelihood(), [](const Vector&) { return 0.0; }, step, decrement, free.mean, at))
      break;
  }

  Identification found;
  const Vector variances = free.variances();
  for (Index j = 0; j < problem.size(); ++j) {
    if (first_variances[j] * information[j] > kDependentInflation) found.dependent.push_back(j);
    if (separated && variances[j] > kSeparatingInflation * first_variances[j]) found.separating.push_back(j);
  }
  if (problem.prior.has_heavy_tails() && !(found.dependent.empty() && found.separating.empty())) {
    find_flat_directions(free, laplace.gaussian.variances(), problem.threads, found);
  }
  return found;
}

}  // namespace logis::host
