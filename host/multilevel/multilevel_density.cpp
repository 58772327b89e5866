#include "host/multilevel/multilevel_density.hpp"

#include <numeric>

#include "host/base/eigenvectors.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

constexpr size_t kDrawsInPath = 64;
constexpr size_t kDrawsInWidePath = 128;  // which repays reading a large block's matrix
constexpr size_t kPathCellsInBatch = size_t{1} << 21U;
constexpr size_t kPairsInBatch = size_t{1} << 29U;  // so that progress is seen
constexpr size_t kLeastDrawsInBatch = 256;
constexpr size_t kAuditedDraws = 8;
constexpr Index kDrawsInFirstAudit = 64;

constexpr Index kMostAdjustedCoefficients = 16;
constexpr size_t kLeastAdjustingCouples = 128;
constexpr size_t kAdjustingCouplesForEach = 16;  // adjusted coordinate
constexpr int kMostAdjustments = 8;
constexpr double kSettledAdjustment = 0.08;  // about the variance that it took out of the log weights
constexpr double kLeastPrecisionInRound = 0.4;
constexpr double kMostPrecisionInRound = 9;
constexpr double kLongestShiftInRound = 4;  // of any one coordinate
constexpr double kWildResidualOverMedian = 4;

// Matching gradients errs on the narrow side, which is the worse one for importance sampling.
constexpr double kScaleWidening = 1.08;

Eigen::Map<Batch> map_of(const kernels::Draws& draws) {
  return {draws.values, to_index(draws.rows), to_index(draws.columns)};
}

/// Keeps a few draws in stiff corners from deciding an average.
void shorten_wild_rows(Matrix& rows) {
  const Vector lengths = rows.rowwise().norm();
  std::vector<double> sorted;
  std::ranges::copy_if(lengths, std::back_inserter(sorted), [](double length) { return std::isfinite(length); });
  std::ranges::sort(sorted);
  const double limit = sorted.empty() ? 0 : kWildResidualOverMedian * sorted[sorted.size() / 2];
  for (Index s = 0; s < rows.rows(); ++s) {
    if (!std::isfinite(lengths[s])) rows.row(s).setZero();
    if (lengths[s] > limit) rows.row(s) *= limit / lengths[s];
  }
}

}  // namespace

MultilevelDensity::MultilevelDensity(Problem& problem, const Arrangement& model, const ConditionalGaussian& at,
                                     AuditedLikelihood& likelihood, bool is_stretched)
    : problem_(problem),
      model_(model),
      likelihood_(likelihood),
      transport_(model, at, is_stretched, problem.threads),
      frame_{Vector::Zero(problem.size())},
      shift_(frame_.mean),
      widening_(Vector::Zero(model.hyperparameters)) {
  const Index fixed = model.fixed_prior.size();
  if (model.integrated() != nullptr) adjusted_coefficients_ = fixed <= kMostAdjustedCoefficients ? fixed : 1;
  for (Index j = 0; j < adjusted_coefficients_; ++j) adjusted_.push_back(j);
  for (Index j = model.parameters(); j < problem.size(); ++j) adjusted_.push_back(j);
  mixing_.setZero(problem.size(), std::ssize(adjusted_));
}

ScaledTransport::Path MultilevelDensity::forward(const Matrix& draws) const {
  const Matrix moving = draws(Eigen::all, adjusted_);
  Matrix adjusted = draws;
  others(adjusted).array().colwise() *= log_spreads(draws).exp();
  adjusted += product(moving, mixing_.transpose(), 1);
  adjusted.rowwise() += shift_.transpose();
  ScaledTransport::Path path = transport_.forward(adjusted);
  path.log_density.array() += log_determinant_ + others(draws).cols() * log_spreads(draws);
  return path;
}

void MultilevelDensity::pull_back(const MatrixRef& draws, Eigen::Ref<Matrix> gradients) const {
  gradients(Eigen::all, adjusted_) += product(gradients, mixing_, 1);
  others(gradients).array().colwise() *= log_spreads(draws).exp();
  const Vector along = others(gradients).cwiseProduct(others(draws)).rowwise().sum().array() + others(draws).cols();
  gradients.rightCols(widening_.size()) += along * widening_.transpose();
}

template <class Body>
void MultilevelDensity::for_each_batch(Index draws, const Body& body) const {
  const size_t most = std::min(kPathCellsInBatch / to_size(problem_.size()), kPairsInBatch / model_.rows.count());
  const Index length = to_index(std::max(most / kLeastDrawsInBatch, size_t{1}) * kLeastDrawsInBatch);
  for (Index first = 0; first < draws; first += length) {
    problem_.progress(static_cast<double>(first) / static_cast<double>(draws));
    body(first, std::min(length, draws - first));
  }
}

Vector MultilevelDensity::evaluate(const Matrix& draws, Matrix* gradients) {
  const size_t unit = problem_.size() > kMostRotated ? kDrawsInWidePath : kDrawsInPath;
  Vector values(draws.rows());
  if (gradients != nullptr) gradients->resizeLike(draws);
  for_each_batch(draws.rows(), [&](Index start, Index count) {
    std::vector<ScaledTransport::Path> paths(kernels::divide_up(to_size(count), unit));
    Matrix points(count, model_.rows.layout.point_size());
    kernels::parallel_ranges(problem_.threads, to_size(count), unit, [&](size_t first, size_t length) {
      ScaledTransport::Path path = forward(draws.middleRows(start + to_index(first), to_index(length)));
      points.middleRows(to_index(first), to_index(length)) = path.points;
      values.segment(start + to_index(first), to_index(length)) = path.log_density;
      if (gradients != nullptr) paths[first / unit] = std::move(path);
    });
    Matrix point_gradients;
    values.segment(start, count) += likelihood_.evaluate(points, gradients == nullptr ? nullptr : &point_gradients);
    if (gradients == nullptr) return;
    kernels::parallel_ranges(problem_.threads, to_size(count), unit, [&](size_t first, size_t length) {
      auto out = gradients->middleRows(start + to_index(first), to_index(length));
      out = transport_.backward(paths[first / unit], point_gradients.middleRows(to_index(first), to_index(length)));
      pull_back(draws.middleRows(start + to_index(first), to_index(length)), out);
    });
  });
  return values;
}

/// Of the draws that have weight: the heaviest, the ends of the integrated scale, and some between.
bool MultilevelDensity::passes_audit(const Matrix& draws, const Vector& log_densities) {
  const Vector log_weights = log_densities + draws.rowwise().squaredNorm() / 2;
  std::vector<Index> order;
  for (Index s = 0; s < draws.rows(); ++s) {
    if (std::isfinite(log_weights[s])) order.push_back(s);
  }
  if (order.empty()) return true;  // and the weights will tell
  std::ranges::sort(order, std::greater(), [&](Index s) { return std::pair(log_weights[s], s); });
  order.resize(kernels::divide_up(order.size(), 2));
  std::vector<Index> chosen{order[0]};
  const Index scale = std::min(model_.parameters() + model_.sets.back().scale.first_hyperparameter, draws.cols() - 1);
  std::ranges::sort(order, {}, [&](Index s) { return std::pair(draws(s, scale), s); });
  for (size_t k = 0; k + 1 < kAuditedDraws; ++k) {
    constexpr double kOutermostShare = 0.02;
    const double share = std::lerp(kOutermostShare, 1 - kOutermostShare, static_cast<double>(k) / (kAuditedDraws - 2));
    chosen.push_back(order[static_cast<size_t>(share * static_cast<double>(order.size()))]);
  }
  const ScaledTransport::Path path = forward(draws(chosen, Eigen::all));
  return likelihood_.passes_audit(path.points, log_densities(chosen) - path.log_density);
}

Vector MultilevelDensity::audited(const Matrix& draws) {
  Vector values = evaluate(draws);
  while (!passes_audit(draws, values)) {
    // A few draws settle the rule before all are summed again.
    if (draws.rows() > kDrawsInFirstAudit) {
      const Matrix few = draws.topRows(kDrawsInFirstAudit);
      while (!passes_audit(few, evaluate(few))) {
      }
    }
    values = evaluate(draws);
  }
  return values;
}

kernels::Values MultilevelDensity::log_density(const kernels::Draws& draws, size_t sides) {
  Matrix both(draws.rows * sides, draws.columns);
  both.topRows(draws.rows) = map_of(draws).cast<double>();
  if (sides == 2) both.bottomRows(draws.rows) = -both.topRows(draws.rows);
  return problem_.draws().upload(span_of(audited(both)), draws.rows);
}

const kernels::Draws& MultilevelDensity::gradients(const kernels::Draws& draws) {
  if (gradients_.rows != draws.rows) gradients_ = problem_.draws().make<float>(draws.rows, draws.columns);
  Matrix found;
  evaluate(map_of(draws).cast<double>(), &found);
  map_of(gradients_) = found.cast<float>();
  return gradients_;
}

void MultilevelDensity::write_deviations(const kernels::Draws& draws, Eigen::Ref<Batch> out) { out = map_of(draws); }

void MultilevelDensity::compose(const Vector& shift, const Matrix& change) {
  const Matrix moving = change(adjusted_, Eigen::all);
  shift_ += shift + mixing_ * shift(adjusted_);
  mixing_ += change + product(mixing_, moving, 1);
  log_determinant_ += (eigenvectors(moving).values.array() + 1).log().sum();
}

// If the target were normal, its gradient plus u would be linear in u, and a regression on normal draws would give its
// mean and precision (Stein's lemma). That residual is small, so few draws are enough.
void MultilevelDensity::adjust() {
  const Index size = std::ssize(adjusted_);
  const size_t couples =
      kernels::round_up(std::max(kLeastAdjustingCouples, kAdjustingCouplesForEach * adjusted_.size()), kDrawsInPath);
  Matrix draws(2 * couples, problem_.size());
  draws.topRows(couples) = map_of(problem_.normals(problem_.new_key(), couples)).cast<double>();
  draws.bottomRows(couples) = -draws.topRows(couples);
  const Matrix moving = draws(Eigen::all, adjusted_);
  double unused = 0;
  const Matrix root = covariance_factor(product(moving.transpose(), moving, 1), 1, unused);
  const Matrix regression = product(moving, product(root, root.transpose(), 1), 1);
  audited(draws.topRows(kDrawsInFirstAudit));

  double best = -HUGE_VAL;
  auto at_best = std::tuple(shift_, mixing_, widening_, log_determinant_);
  for (int round = 0; round < kMostAdjustments; ++round) {
    problem_.report("adjusting the proposal", share_done(round, 2));
    Matrix residuals;
    const double mean_log_weight = (evaluate(draws, &residuals) + draws.rowwise().squaredNorm() / 2).mean();
    if (!(mean_log_weight > best)) {
      std::tie(shift_, mixing_, widening_, log_determinant_) = at_best;
      break;
    }
    best = mean_log_weight;
    at_best = {shift_, mixing_, widening_, log_determinant_};
    residuals += draws;
    shorten_wild_rows(residuals);
    const auto other_count = static_cast<double>(std::max<Index>(others(draws).cols(), 1));
    const Vector widening = regression.rightCols(widening_.size()).transpose() *
                            others(residuals).cwiseProduct(others(draws)).rowwise().sum() / (2 * other_count);
    widening_ += widening;
    Vector shift = residuals.colwise().mean();
    Matrix slopes = product(residuals.transpose(), regression, problem_.threads);
    const Matrix own_slopes = slopes(adjusted_, Eigen::all);
    const Vector own_shift = shift(adjusted_);
    slopes(adjusted_, Eigen::all).setZero();

    // The adjusted coordinates' marginal, and then the others given them.
    const Eigenvectors axes = eigenvectors(Matrix::Identity(size, size) - (own_slopes + own_slopes.transpose()) / 2 -
                                           product(slopes.transpose(), slopes, 1));
    const Vector sds = axes.values.cwiseMax(kLeastPrecisionInRound).cwiseSqrt().cwiseInverse();
    const Matrix spread =
        axes.vectors * sds.cwiseMax(1 / std::sqrt(kMostPrecisionInRound)).asDiagonal() * axes.vectors.transpose();
    const Vector mean = axes.vectors * sds.cwiseAbs2().cwiseProduct(axes.vectors.transpose() *
                                                                    (own_shift + slopes.transpose() * shift));
    shift += slopes * mean;
    shift(adjusted_) = mean;
    shift /= std::max(shift.cwiseAbs().maxCoeff() / kLongestShiftInRound, 1.0);
    Matrix change = product(slopes, spread, 1);
    change(adjusted_, Eigen::all) = spread - Matrix::Identity(size, size);
    compose(shift, change);
    if (shift.squaredNorm() + change.squaredNorm() + 2 * other_count * widening.squaredNorm() < kSettledAdjustment)
      break;
  }
  Matrix wider = Matrix::Zero(problem_.size(), size);
  wider.bottomRightCorner(model_.hyperparameters, model_.hyperparameters).diagonal().setConstant(kScaleWidening - 1);
  compose(Vector::Zero(problem_.size()), wider);
}

}  // namespace logis::host
