#include "host/inference/target_density.hpp"

#include <utility>

#include "host/base/messages.hpp"

namespace logis::host {
namespace {

using kernels::Arithmetic;

constexpr double kAuditTolerance = 0.004;  // nats
constexpr double kThinnedAuditTolerance = 0.005;
constexpr double kRelativeRounding = 1e-9;

// Beyond 16 bits, a draw with no weight to speak of may err in proportion to its distance from having any.
constexpr double kNegligibleLogWeight = -300;
constexpr double kSlackPerNat = 1e-4;

constexpr Index kDirectBatch = 64;

Expansion whiten(const Expansion& expansion, const Matrix& factor, int threads) {
  Expansion whitened;
  whitened.value = expansion.value;
  whitened.gradient = factor.transpose() * expansion.gradient;
  whitened.curvature = product(factor.transpose(), product(expansion.curvature, factor, threads), threads);
  return whitened;
}

double sign_of(size_t side) { return side == 0 ? 1 : -1; }

}  // namespace

TargetDensity::TargetDensity(Problem& problem, Transport& transport, const Expansion& likelihood)
    : problem_(problem),
      engine_(problem.draws()),
      transport_(transport),
      gaussian_(transport.frame()),
      central_log_likelihood_(likelihood.value),
      likelihood_curvature_(likelihood.curvature),
      arithmetic_(problem.likelihood().supported(
          problem.options.compute.precision == Precision::float64 ? Arithmetic::float64 : Arithmetic::mixed)),
      thinned_(ThinnedRemainder::make(problem, gaussian_)) {
  problem.likelihood().set_frame(gaussian_.frame());
  Expansion sum = likelihood;
  if (problem.prior.is_gaussian()) {
    const Prior::StandIn prior = problem.prior.stand_in(gaussian_.mean);
    sum.value += problem.prior.log_density(gaussian_.mean);
    sum.gradient += prior.gradient;
    sum.curvature.diagonal() += prior.curvature;
  }
  quadratic_ = whiten(sum, gaussian_.factor, problem.threads);
  gradient_ = problem.per_coefficient<double>(quadratic_.gradient);
  curvature_ = problem.multiplier<double>(std::exchange(quadratic_.curvature, {}));
  if (problem.prior.is_gaussian()) return;
  prior_shift_ = problem.per_coefficient<double>(gaussian_.mean - problem.prior.location);
  inverse_prior_scale_ = problem.per_coefficient<double>(problem.prior.scale.cwiseInverse());
}

kernels::Values TargetDensity::log_density(const kernels::Draws& draws, size_t sides) {
  const kernels::Draws u = transport_.to_frame(draws);
  const kernels::Values terms = engine_.make<double>(u.rows, sides + 1);
  const kernels::Cells<double> values = terms.column(0, sides);
  const kernels::Cells<double> log_jacobian = terms.column(sides);
  transport_.write_log_jacobian(draws, log_jacobian);

  kernels::Values result = engine_.make<double>(u.rows, sides);
  const kernels::Values remainders = engine_.make<double>(u.rows, 2);
  if (arithmetic_) write_without_remainders(u, result);
  while (arithmetic_) {
    const Stopwatch stopwatch;
    (thinned_ ? thinned_->likelihood() : problem_.likelihood()).remainders(u, *arithmetic_, remainders);
    problem_.seconds.log_weights += stopwatch.seconds();
    engine_.run(steps::Combine{values, result, -1, remainders.column(0, sides)});
    if ((thinned_ && is_on_trial) || passes_audit(u, terms)) {
      if (thinned_ && !is_on_trial) thinning_errors_ = thinned_->errors();
      engine_.run(steps::Combine{result, values, 1, log_jacobian});
      return result;
    }
    if (thinned_) {
      thinned_.reset();
    } else if (arithmetic_ == Arithmetic::float64) {
      arithmetic_.reset();
    } else {
      arithmetic_ = arithmetic_ == Arithmetic::mixed ? Arithmetic::float32 : Arithmetic::float64;
    }
  }
  engine_.run(steps::Combine{result, all_directly(u, sides), 1, log_jacobian});
  return result;
}

void TargetDensity::write_without_remainders(const kernels::Draws& u, kernels::Cells<double> out) {
  engine_.run(steps::TaylorTerms{u, out, gradient_, quadratic_.value, {u, &curvature_}});
  const Prior& prior = problem_.prior;
  if (prior.is_gaussian()) return;
  engine_.run(steps::AddPriorDensity{u,
                                     out,
                                     prior_shift_,
                                     inverse_prior_scale_,
                                     prior.shape,
                                     prior.log_normaliser(),
                                     {u, &transport_.to_deviations()}});
}

kernels::Values TargetDensity::all_directly(const kernels::Draws& u, size_t sides) const {
  const std::vector<float> cells = engine_.download(u);
  const auto draws = Batch::Map(cells.data(), to_index(u.rows), to_index(u.columns));
  Matrix values(u.rows, sides);
  for (Index first = 0; first < draws.rows(); first += kDirectBatch) {
    problem_.likelihood().on_progress(static_cast<double>(first) / static_cast<double>(u.rows));
    const Matrix block = draws.middleRows(first, std::min(kDirectBatch, draws.rows() - first)).cast<double>();
    for (size_t side = 0; side < sides; ++side)
      values.col(to_index(side)).segment(first, block.rows()) = directly(sign_of(side) * block);
  }
  return engine_.upload(span_of(values), u.rows);
}

Vector TargetDensity::directly(const Matrix& u) const {
  const Matrix deviations = product(u, gaussian_.factor.transpose(), problem_.threads);
  const Matrix points = deviations.transpose().colwise() + gaussian_.mean;
  return to_vector(problem_.likelihood().evaluate(span_of(points))) +
         problem_.prior.log_density(gaussian_.mean, deviations);
}

bool TargetDensity::passes_audit(const kernels::Draws& u, const kernels::Values& terms) {
  using Scores = steps::AuditScores;
  const size_t sides = terms.columns - 1;
  const kernels::Values squared_norms = engine_.make<double>(u.rows);
  const kernels::Values scores = engine_.make<double>(u.rows, sides * Scores::count);
  engine_.run(steps::SquaredNorms{u, squared_norms});
  engine_.run(Scores{terms.column(0, sides), terms.column(sides), squared_norms, scores});
  const std::vector<kernels::Tally> best = engine_.tally(scores.reshaped(u.rows * sides, Scores::count));
  if (best[Scores::radius].has_nan) return false;

  // Each is side x draws + draw. A wild row errs only in the few draws that it rules out, and one of them may be exact
  // by chance, so three are taken.
  const size_t farthest = best[Scores::radius].first.index % u.rows;
  const kernels::Tally& unlikely = best[Scores::unlikeliness];
  const std::array audited{best[Scores::weight_against_normal].first.index,
                           best[Scores::density].first.index,
                           farthest,
                           (sides - 1) * u.rows + farthest,
                           unlikely.first.index,
                           unlikely.second.index,
                           unlikely.third.index};
  std::array<size_t, audited.size()> rows{};
  Vector signs(audited.size());
  for (size_t k = 0; k < audited.size(); ++k) {
    const size_t pick = std::min(audited[k], sides * u.rows - 1);  // a batch may have fewer than three
    rows[k] = pick % u.rows;
    signs[to_index(k)] = sign_of(pick / u.rows);
  }
  const std::vector<float> picked = engine_.download(engine_.take(u, rows));
  const std::vector<double> picked_terms = engine_.download(engine_.take(terms, rows));
  Matrix points = Matrix::Zero(signs.size() + 1, problem_.size());  // the last is the centre
  points.topRows(signs.size()) =
      signs.asDiagonal() * Batch::Map(picked.data(), signs.size(), problem_.size()).cast<double>();
  const Vector exact = directly(points);
  const double centre = exact[exact.size() - 1] - problem_.prior.log_density(gaussian_.mean);
  if (!(std::fabs(centre - central_log_likelihood_) <= kAuditTolerance + kRelativeRounding * std::fabs(centre))) {
    throw DeviceError(ErrorKind::machine,
                      fmt::format("a self-check failed on {}: two routes give {} and {} for one log-likelihood",
                                  problem_.likelihood().device(), centre, central_log_likelihood_));
  }

  const double negligible =
      best[Scores::density].first.value + kNegligibleLogWeight - 2 * static_cast<double>(u.columns);
  double worst = 0;
  for (size_t k = 0; k < audited.size(); ++k) {
    const double value = picked_terms[(signs[to_index(k)] > 0 ? 0 : rows.size()) + k];
    const double log_density = value + picked_terms[sides * rows.size() + k];
    const double growth = thinned_ ? thinned_->error_growth(points.row(to_index(k)).squaredNorm()) : 1;
    const double error = std::fabs(exact[to_index(k)] - value) / growth;
    const double slack = arithmetic_ == Arithmetic::mixed ? 0 : kSlackPerNat * std::max(negligible - log_density, 0.0);
    if (!(error <= (thinned_ ? kThinnedAuditTolerance : kAuditTolerance) + slack)) return false;
    if (slack == 0) worst = std::max(worst, error);
  }
  audit_error_ = std::max(audit_error_, worst);
  return true;
}

TargetDensity::GradientTerms TargetDensity::gradient_terms() const {
  const Prior& prior = problem_.prior;
  GradientTerms terms{problem_.per_coefficient<float>(quadratic_.gradient)};
  terms.few_rows = ThinnedRemainder::make_rough(problem_, gaussian_);
  Matrix other_rows = Matrix::Zero(problem_.size(), problem_.size());
  if (terms.few_rows) {
    Expansion lacking(terms.few_rows->likelihood().expand(span_of(gaussian_.mean)));
    lacking.curvature -= likelihood_curvature_;
    other_rows = whiten(lacking, gaussian_.factor, problem_.threads).curvature;
  }
  if (prior.is_gaussian()) {
    const Matrix scaled = prior.scale.cwiseInverse().asDiagonal() * gaussian_.factor;
    terms.to_prior_part =
        problem_.multiplier<float>(other_rows - product(scaled.transpose(), scaled, problem_.threads));
    return terms;
  }
  if (terms.few_rows) terms.to_other_rows_part = problem_.multiplier<float>(other_rows);
  terms.prior_shift = problem_.per_coefficient<float>(gaussian_.mean - prior.location);
  terms.inverse_prior_scale = problem_.per_coefficient<float>(prior.scale.cwiseInverse());
  terms.to_deviations = problem_.multiplier<float>(gaussian_.factor.transpose());
  terms.to_prior_part = problem_.multiplier<float>(gaussian_.factor);
  return terms;
}

const kernels::Draws& TargetDensity::gradients(const kernels::Draws& draws) {
  const Prior& prior = problem_.prior;
  if (!gradient_terms_) gradient_terms_ = gradient_terms();
  if (gradients_.rows != draws.rows) {
    gradients_ = engine_.make<float>(draws.rows, draws.columns);
    if (!prior.is_gaussian()) prior_slopes_ = engine_.make<float>(draws.rows, draws.columns);
  }
  const GradientTerms& terms = *gradient_terms_;
  const kernels::Draws u = transport_.to_frame(draws);
  if (!prior.is_gaussian()) {
    engine_.run(steps::PriorSlopes{
        prior_slopes_, terms.prior_shift, terms.inverse_prior_scale, prior.shape, {u, &terms.to_deviations}});
  }
  (terms.few_rows ? terms.few_rows->likelihood() : problem_.likelihood()).gradient_changes(u, gradients_);
  engine_.run(steps::CompleteGradient{
      gradients_, terms.at_centre, {prior.is_gaussian() ? u : prior_slopes_, &terms.to_prior_part}});
  if (terms.few_rows && !prior.is_gaussian())
    engine_.run(steps::CompleteGradient{gradients_, terms.at_centre, {u, &terms.to_other_rows_part}, true});
  transport_.pull_back(draws, gradients_);
  return gradients_;
}

Computation TargetDensity::computation() const {
  const Arithmetic used = arithmetic_.value_or(Arithmetic::float64);
  return {problem_.likelihood().device(), problem_.likelihood().kernel(used), used, audit_error_, thinning_errors_};
}

}  // namespace logis::host
