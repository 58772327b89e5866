#include "host/multilevel/audited_likelihood.hpp"

#include "host/multilevel/quadrature.hpp"
#include "kernels/cpu/backend.hpp"

namespace logis::host {
namespace {

constexpr double kLevelTolerance = 0.015;  // nats; a posterior mean then moves by at most about 0.01 sd
constexpr double kLargestLevelError = 0.1;
constexpr double kSettledEvidence = 0.003;  // nats
constexpr size_t kMostNodesForEvidence = 300;
constexpr size_t kFirstFineness = 1;
constexpr size_t kFinenessOfAudit = 2;  // beyond the rule that it checks

kernels::Quadrature rule_for_audit(size_t effects, size_t fineness) {
  for (size_t extra = kFinenessOfAudit;; --extra) {
    if (std::optional<kernels::Quadrature> rule = integration_rule(effects, fineness + extra)) return std::move(*rule);
  }
}

double spread_of(const Vector& errors) {
  return (errors.array() - errors.mean()).abs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace

AuditedLikelihood::AuditedLikelihood(const Arrangement& model, kernels::Backend& backend, Problem& problem)
    : rows_(model.rows),
      problem_(problem),
      device_(backend.name()),
      sums_(backend.grouped_likelihood(rows_)),
      host_sums_(kernels::cpu::make_grouped_likelihood(rows_, problem.threads)),
      in_double_(problem.options.compute.precision == Precision::float64),
      fineness_(kFirstFineness - 1) {
  refine();
}

/// It keeps one rule in hand for the audit.
bool AuditedLikelihood::refine() {
  std::optional<kernels::Quadrature> next = integration_rule(rows_.layout.effects, fineness_ + 1);
  if (!next || !integration_rule(rows_.layout.effects, fineness_ + 2)) return false;
  rule_ = std::move(*next);
  finer_rule_ = rule_for_audit(rows_.layout.effects, ++fineness_);
  return true;
}

Vector AuditedLikelihood::evaluate(const Matrix& points, Matrix* gradients) {
  const Stopwatch stopwatch;
  Vector values(points.rows());
  if (gradients != nullptr) gradients->resizeLike(points);
  sums_->evaluate(cells_of(points), rule_, in_double_, cells_of(values),
                  gradients == nullptr ? kernels::Cells<double>{} : cells_of(*gradients));
  if (gradients == nullptr) problem_.seconds.log_weights += stopwatch.seconds();
  return values.array() - bias_.value_or(0);
}

Vector AuditedLikelihood::on_host(const Matrix& points, const kernels::Quadrature& rule) const {
  Vector values(points.rows());
  host_sums_->evaluate(cells_of(points), rule, true, cells_of(values), {});
  return values;
}

/// It cancels in the weights but not in the evidence. If it is large, the audit's own rule may have some, so that is
/// refined until it settles.
double AuditedLikelihood::shared_error(const Matrix& points, const Vector& values, double by_audit_rule) {
  double error = by_audit_rule;
  double change = error;
  for (size_t fineness = fineness_ + kFinenessOfAudit + 1;
       rows_.layout.effects > 0 && std::fabs(change) > kSettledEvidence; ++fineness) {
    std::optional<kernels::Quadrature> rule = integration_rule(rows_.layout.effects, fineness);
    if (!rule || rule->count > kMostNodesForEvidence) break;
    finer_rule_ = std::move(*rule);
    change = (values - on_host(points, finer_rule_)).mean() - error;
    error += change;
  }
  return error;
}

bool AuditedLikelihood::passes_audit(const Matrix& points, const Vector& values) {
  const Vector errors = values - on_host(points, finer_rule_);
  const double error = bias_ ? errors.cwiseAbs().maxCoeff<Eigen::PropagateNaN>() : spread_of(errors);
  // A first audit is stricter, as later ones see more draws.
  if (!(error <= (bias_ ? kLevelTolerance : kLevelTolerance / 2))) {
    const Vector rounding = rows_.layout.effects == 0 ? errors : Vector(values - on_host(points, rule_));
    const bool needs_double = !in_double_ && (rows_.layout.effects == 0 || !(spread_of(rounding) < error / 2));
    in_double_ |= needs_double;
    if (needs_double || (rows_.layout.effects > 0 && refine())) {
      bias_.reset();
      return false;
    }
  }
  audit_error_ = std::isnan(error) ? HUGE_VAL : std::max(audit_error_, error);
  if (bias_) return true;
  bias_ = shared_error(points, values, errors.mean());
  return false;
}

void AuditedLikelihood::draw_effects(const Matrix& points, const kernels::RandomKey& key, Eigen::Ref<Batch> out) const {
  kernels::cpu::draw_effects(rows_, cells_of(points), lattice_rule(rows_.layout.effects, fineness_), in_double_, key,
                             cells_of(out), problem_.threads);
}

Computation AuditedLikelihood::computation() const {
  return {device_, "fused", in_double_ ? kernels::Arithmetic::float64 : kernels::Arithmetic::float32, audit_error_};
}

std::optional<Fault> AuditedLikelihood::fault() const {
  if (audit_error_ <= kLargestLevelError) return {};
  return Fault{Fault::inexact_quadrature, audit_error_, kLargestLevelError};
}

}  // namespace logis::host
