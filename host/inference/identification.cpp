// Newton's method goes on from the mode without the prior. If the maximum likelihood exists, the steps soon stop moving
// any logit. Under separation each step moves some logit by one or more, and the variances along it explode.
#include "host/inference/identification.hpp"

#include <numeric>
#include <utility>

namespace logis::host {
namespace {

constexpr double kRidge = 1e-11;              // a share of the diagonal, so that dependent columns still factor
constexpr double kDependentInflation = 1e7;   // of a variance, over what it would be with no other column
constexpr double kSeparatingInflation = 1e3;  // of a variance, over what it was at the mode
constexpr double kSeparatingLogitStep = 0.5;
constexpr double kSettledDecrement = 1e-6;
constexpr double kOnlySeparatedDecrement = 1;
constexpr double kSteadyShare = 0.1;
constexpr double kUsualPriorFreeSteps = 8;
constexpr int kMostPriorFreeSteps = 50;
constexpr double kPerfectLogLikelihood = -0.01;  // over this, every row is on its own side
constexpr size_t kMostCulprits = 3;
constexpr double kSettledShare = 1e-2;  // of the log-likelihood, if a step promises less

/// Whether these coefficients alone can put every row on its own side.
bool separates_all(Problem& problem, const std::vector<Index>& chosen) {
  Vector point = Vector::Zero(problem.size());
  Expansion at(problem.likelihood().expand(span_of(point)));
  for (int steps = 0; steps < kMostPriorFreeSteps && at.value < kPerfectLogLikelihood; ++steps) {
    const Vector gradient = at.gradient(chosen);
    Matrix precision = at.curvature(chosen, chosen);
    precision.diagonal() *= 1 + kRidge;
    double jitter = 0;
    const Vector own = Gaussian{{}, covariance_factor(precision, 1, jitter)}.covariance_times(gradient);
    Vector step = Vector::Zero(problem.size());
    step(chosen) = own;
    const double decrement = own.dot(gradient);
    if (!(decrement > -kSettledShare * at.value) ||
        !line_search(
            problem.likelihood(), [](const Vector&) { return 0.0; }, step, decrement, point, at))
      break;
  }
  return at.value >= kPerfectLogLikelihood;
}

/// When every row is separated, every coefficient is free to grow. This looks for a few that suffice, among the first,
/// which may be the intercept, and those that are farthest from zero in posterior sds.
std::optional<std::vector<Index>> find_culprits(Problem& problem, const Gaussian& posterior) {
  const Vector distance = posterior.mean.cwiseAbs().cwiseQuotient(posterior.variances().cwiseSqrt());
  std::vector<Index> chosen(to_size(problem.size()));
  std::iota(chosen.begin(), chosen.end(), 0);
  std::stable_sort(chosen.begin() + 1, chosen.end(), [&](Index a, Index b) { return distance[a] > distance[b]; });
  chosen.resize(std::min(chosen.size(), 1 + kMostCulprits));
  if (!separates_all(problem, chosen)) return {};
  for (size_t k = chosen.size(); k-- > 0 && chosen.size() > 1;) {
    std::vector<Index> fewer;
    std::ranges::remove_copy(chosen, std::back_inserter(fewer), chosen[k]);
    if (separates_all(problem, fewer)) chosen = fewer;
  }
  std::ranges::sort(chosen);
  return chosen;
}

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
  double last_decrement = HUGE_VAL;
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
    // Once only separated rows still move, each step gains a steady share, and may as well be twice as long.
    const double length =
        decrement < kOnlySeparatedDecrement && decrement > kSteadyShare * std::exchange(last_decrement, decrement) ? 2
                                                                                                                   : 1;
    if (!line_search(
            problem.likelihood(), [](const Vector&) { return 0.0; }, length * step, length * decrement, free.mean, at))
      break;
  }

  Identification found;
  const Vector variances = free.variances();
  for (Index j = 0; j < problem.size(); ++j) {
    if (first_variances[j] * information[j] > kDependentInflation) found.dependent.push_back(j);
    if (separated && variances[j] > kSeparatingInflation * first_variances[j]) found.separating.push_back(j);
  }
  if (separated && at.value >= kPerfectLogLikelihood) {
    const std::vector<Index>& fallback = found.separating.empty() ? found.dependent : found.separating;
    found.separating = find_culprits(problem, laplace.gaussian).value_or(fallback);
  }
  if (problem.prior.has_heavy_tails() && !(found.dependent.empty() && found.separating.empty())) {
    find_flat_directions(free, laplace.gaussian.variances(), problem.threads, found);
  }
  return found;
}

}  // namespace logis::host
