#include "host/inference/target.hpp"

#include "host/messages.hpp"

namespace logis::host {
namespace {

using kernels::Arithmetic;

constexpr double kAuditTolerance = 0.004;  // nats
constexpr Index kDirectBatch = 64;

Expansion whiten(const Expansion& expansion, const Matrix& factor, int threads) {
  Expansion whitened;
  whitened.value = expansion.value;
  whitened.gradient = factor.transpose() * expansion.gradient;
  whitened.curvature = product(factor.transpose(), product(expansion.curvature, factor, threads), threads);
  return whitened;
}

/// At u and -u.
Matrix evaluate(const Expansion& expansion, const Matrix& u, Index sides, int threads) {
  const Matrix curved = product(u, expansion.curvature, threads);
  Vector even = Vector::Constant(u.rows(), expansion.value);
  for (Index j = 0; j < u.cols(); ++j) even -= curved.col(j).cwiseProduct(u.col(j)) / 2;
  const Vector odd = u * expansion.gradient;
  Matrix values(u.rows(), sides);
  for (Index side = 0; side < sides; ++side) values.col(side) = even + (side == 0 ? 1.0 : -1.0) * odd;
  return values;
}

template <class Values>
Index index_of_largest(const Values& values) {
  Index index = 0;
  values.reshaped().maxCoeff(&index);
  return index;
}

}  // namespace

Target::Target(Problem& problem, const Approximation& approximation, Stretch stretch)
    : problem_(problem),
      gaussian_(approximation.gaussian),
      stretch_(std::move(stretch)),
      likelihood_(whiten(approximation.likelihood, gaussian_.factor, problem.threads)),
      float_factor_(gaussian_.factor.cast<float>()),
      arithmetic_(problem.likelihood().supported(
          problem.options.compute.precision == Precision::float64 ? Arithmetic::float64 : Arithmetic::mixed)) {
  problem.likelihood().set_frame(gaussian_.frame());
  if (!problem.prior.is_normal()) return;
  const Matrix scaled = problem.prior.scale.cwiseInverse().asDiagonal() * gaussian_.factor;
  normal_prior_.value = problem.prior.log_density(gaussian_.mean.transpose())[0];
  normal_prior_.gradient = gaussian_.factor.transpose() * problem.prior.surrogate(gaussian_.mean).gradient;
  normal_prior_.curvature = product(scaled.transpose(), scaled, problem.threads);
  float_prior_curvature_ = normal_prior_.curvature.cast<float>();
}

Matrix Target::log_density(const Batch& draws, Index sides) {
  const Batch stretched = stretch_.apply(draws);
  const Matrix u = stretched.cast<double>();
  Matrix rest = log_priors(u, sides).colwise() + stretch_.log_jacobian(draws);
  rest.array() += gaussian_.log_det_factor();
  while (true) {
    const Matrix log_likelihood = log_likelihoods(stretched, u, sides);
    Matrix log_density = log_likelihood + rest;
    if (!arithmetic_ || passes_audit(u, log_likelihood, log_density)) return log_density;
    if (arithmetic_ == Arithmetic::float64) {
      arithmetic_.reset();
    } else {
      arithmetic_ = arithmetic_ == Arithmetic::mixed ? Arithmetic::float32 : Arithmetic::float64;
    }
  }
}

Matrix Target::log_likelihoods(const Batch& draws, const Matrix& u, Index sides) {
  Matrix values(u.rows(), 2);
  if (arithmetic_) {
    const Stopwatch stopwatch;
    problem_.likelihood().remainders(span_of(draws), *arithmetic_, values.data());
    problem_.seconds.log_weights += stopwatch.seconds();
    return evaluate(likelihood_, u, sides, problem_.threads) - values.leftCols(sides);
  }
  for (Index first = 0; first < u.rows(); first += kDirectBatch) {
    problem_.likelihood().on_progress(static_cast<double>(first) / static_cast<double>(u.rows()));
    const Index count = std::min(kDirectBatch, u.rows() - first);
    for (Index side = 0; side < sides; ++side) {
      values.col(side).segment(first, count) =
          direct_log_likelihoods((side == 0 ? 1.0 : -1.0) * u.middleRows(first, count));
    }
  }
  return values.leftCols(sides);
}

Vector Target::direct_log_likelihoods(const Matrix& u) const {
  const Matrix points = product(gaussian_.factor, u.transpose(), problem_.threads).colwise() + gaussian_.mean;
  return to_vector(problem_.likelihood().evaluate(span_of(points)));
}

Matrix Target::log_priors(const Matrix& u, Index sides) const {
  if (problem_.prior.is_normal()) return evaluate(normal_prior_, u, sides, problem_.threads);
  const Matrix deviations = product(u, gaussian_.factor.transpose(), problem_.threads);
  Matrix values(u.rows(), sides);
  for (Index side = 0; side < sides; ++side) {
    values.col(side) =
        problem_.prior.log_density(((side == 0 ? 1.0 : -1.0) * deviations).rowwise() + gaussian_.mean.transpose());
  }
  return values;
}

bool Target::passes_audit(const Matrix& u, const Matrix& log_likelihood, const Matrix& log_density) {
  if (!log_likelihood.allFinite()) return false;
  const Index count = log_density.size();
  const Vector radius = u.rowwise().squaredNorm();
  const Index farthest = index_of_largest(radius);
  const Matrix against_normal = log_density.colwise() + radius / 2;
  // A wild row errs only in the few draws that it rules out, and one of them may be exact by chance.
  Matrix unlikely = -log_density;
  const auto next_least_likely = [&] {
    const Index found = index_of_largest(unlikely);
    unlikely(found) = -HUGE_VAL;
    return found;
  };
  const std::array audited{index_of_largest(against_normal),
                           index_of_largest(log_density),
                           farthest,
                           count - u.rows() + farthest,
                           next_least_likely(),
                           next_least_likely(),
                           next_least_likely()};
  Matrix points = Matrix::Zero(to_index(audited.size()) + 1, u.cols());  // the last is the centre
  for (size_t k = 0; k < audited.size(); ++k) {
    points.row(to_index(k)) = (audited[k] < u.rows() ? 1.0 : -1.0) * u.row(audited[k] % u.rows());
  }
  const Vector exact = direct_log_likelihoods(points);
  const double centre = exact[exact.size() - 1];
  if (!(std::fabs(centre - likelihood_.value) <= kAuditTolerance + 1e-9 * std::fabs(centre))) {
    throw Error(
        ErrorKind::machine,
        fmt::format("a self-check failed on {}: two routes give {} and {} for one log-likelihood; try --device cpu",
                    problem_.likelihood().device(), centre, likelihood_.value));
  }

  // Beyond 16 bits, a draw with no weight to speak of may err in proportion to its distance from having any.
  const double negligible = log_density.maxCoeff() - 300 - 2 * static_cast<double>(u.cols());
  double worst = 0;
  for (size_t k = 0; k < audited.size(); ++k) {
    const double error = std::fabs(exact[to_index(k)] - log_likelihood(audited[k]));
    const double slack =
        arithmetic_ == Arithmetic::mixed ? 0 : 1e-4 * std::max(negligible - log_density(audited[k]), 0.0);
    if (!(error <= kAuditTolerance + slack)) return false;
    if (slack == 0) worst = std::max(worst, error);
  }
  audit_error_ = std::max(audit_error_, worst);
  return true;
}

Batch Target::gradients(const Batch& draws) const {
  Batch stretched;
  if (!stretch_.empty()) stretched = stretch_.apply(draws);
  const Batch& u = stretch_.empty() ? draws : stretched;
  Batch total(u.rows(), u.cols());
  problem_.likelihood().gradient_changes(span_of(u), total.data());
  if (problem_.prior.is_normal()) {
    const Eigen::RowVectorXf at_centre = (likelihood_.gradient + normal_prior_.gradient).transpose().cast<float>();
    total = (-total - product(u, float_prior_curvature_, problem_.threads)).rowwise() + at_centre;
  } else {
    Batch points = product(u, float_factor_.transpose(), problem_.threads);
    points.rowwise() += gaussian_.mean.transpose().cast<float>();
    problem_.prior.to_gradients(points);
    const Eigen::RowVectorXf at_centre = likelihood_.gradient.transpose().cast<float>();
    total = (product(points, float_factor_, problem_.threads) - total).rowwise() + at_centre;
  }
  stretch_.pull_back(draws, total);
  return total;
}

Batch Target::deviations(const Batch& draws) const {
  constexpr Index kRows = 4096;
  Batch out(draws.rows(), draws.cols());
  for (Index first = 0; first < draws.rows(); first += kRows) {
    const Index count = std::min(kRows, draws.rows() - first);
    const Matrix u = stretch_.apply(draws.middleRows(first, count)).cast<double>();
    out.middleRows(first, count) = product(u, gaussian_.factor.transpose(), problem_.threads).cast<float>();
  }
  return out;
}

void Target::describe(Summary& summary) const {
  const Arithmetic used = arithmetic_.value_or(Arithmetic::float64);
  summary.device = problem_.likelihood().device();
  summary.kernel = problem_.likelihood().kernel(used);
  summary.precision = used == Arithmetic::mixed ? "mixed" : used == Arithmetic::float32 ? "single" : "double";
  summary.audit_error = audit_error_;
}

}  // namespace logis::host
