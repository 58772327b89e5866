#include "host/model/covariance.hpp"

#include <numbers>

#include "kernels/prior_families.hpp"

namespace logis::host {

Covariance::Covariance(const std::vector<Index>& run_lengths, double mean_sd) : mean_sd_(mean_sd) {
  for (const Index length : run_lengths) {
    const Index start = effects();
    run_start_.resize(to_size(start + length), start);
    run_end_.resize(run_start_.size(), start + length);
    for (Index later = start; later < start + length; ++later) {
      for (Index earlier = start; earlier < later; ++earlier) pairs_.push_back({later, earlier});
    }
  }
}

Covariance Covariance::known(double sd) {
  Covariance covariance({1}, sd);
  covariance.is_known_ = true;
  return covariance;
}

/// A partial correlation has the symmetric beta distribution with this shape (Lewandowski, Kurowicka and Joe).
double Covariance::concentration(const Pair& pair) const {
  return static_cast<double>(run_end_[to_size(pair.later)] - pair.earlier) / 2;
}

Matrix Covariance::loadings(const MatrixRef& hyperparameters) const {
  if (is_known_) return Matrix::Constant(hyperparameters.rows(), 1, mean_sd_);
  Matrix all = Matrix::Zero(hyperparameters.rows(), in_triangle(effects(), 0));
  for (Index a = 0; a < effects(); ++a) all.col(in_triangle(a, a)) = hyperparameters.col(a).array().exp();
  // Each correlation takes its share of what is left of the later effect's sd.
  for (Index k = 0; const Pair& pair : pairs_) {
    const auto angle = hyperparameters.col(effects() + k++).array();
    auto left = all.col(in_triangle(pair.later, pair.later)).array();
    all.col(in_triangle(pair.later, pair.earlier)) = left * angle.tanh();
    left /= angle.cosh();
  }
  return all;
}

Matrix Covariance::loading(const Vector& hyperparameters) const {
  const Matrix flat = loadings(hyperparameters.transpose());
  Matrix square = Matrix::Zero(effects(), effects());
  for (Index a = 0; a < effects(); ++a) square.row(a).head(a + 1) = flat.row(0).segment(in_triangle(a, 0), a + 1);
  return square;
}

Vector Covariance::log_prior(const MatrixRef& hyperparameters) const {
  if (is_known_) return Vector::Zero(hyperparameters.rows());
  const Eigen::ArrayXXd relative = hyperparameters.leftCols(effects()).array() - std::log(mean_sd_);
  Eigen::ArrayXd sum = (relative - relative.exp()).rowwise().sum();
  for (Index k = 0; const Pair& pair : pairs_) {
    const double shape = concentration(pair);
    const double log_normaliser =
        (2 * shape - 1) * std::numbers::ln2 + 2 * kernels::log_gamma(shape) - kernels::log_gamma(2 * shape);
    sum -= 2 * shape * hyperparameters.col(effects() + k++).array().cosh().log() + log_normaliser;
  }
  return sum;
}

Matrix Covariance::gradients(const MatrixRef& hyperparameters, const MatrixRef& loading_gradients) const {
  if (is_known_) return hyperparameters;
  const Matrix all = loadings(hyperparameters);
  const Eigen::ArrayXXd weighted = all.array() * loading_gradients.array();
  Matrix out(hyperparameters.rows(), size());
  Eigen::ArrayXXd left = hyperparameters.leftCols(effects()).array().exp();
  for (Index a = 0; a < effects(); ++a)
    out.col(a) = 1 - left.col(a) / mean_sd_ + weighted.middleCols(in_triangle(a, 0), a + 1).rowwise().sum();
  for (Index k = effects(); const Pair& pair : pairs_) {
    const Eigen::ArrayXd tanh = hyperparameters.col(k).array().tanh();
    const Index own = in_triangle(pair.later, pair.earlier);
    const Eigen::ArrayXd after = weighted.middleCols(own + 1, pair.later - pair.earlier).rowwise().sum();
    out.col(k) = loading_gradients.col(own).array() * left.col(pair.later) * (1 - tanh.square()) -
                 tanh * (after + 2 * concentration(pair));
    left.col(pair.later) /= hyperparameters.col(k++).array().cosh();
  }
  return out;
}

std::vector<LearntScale> learnt_scales(const Encoding& encoding, const ScalePriors& priors) {
  std::vector<LearntScale> scales;
  const auto add = [&](LearntScale::Kind kind, size_t index, const std::vector<Index>& runs, double mean_sd) {
    scales.push_back({kind, index, Covariance(runs, mean_sd), hyperparameter_count(scales)});
  };
  if (priors.learns_slope_scale) add(LearntScale::slopes, 0, {1}, 1);
  for (size_t t = 0; t < encoding.terms.size(); ++t) {
    if (encoding.bases[encoding.terms[t][0].basis].kind == BasisKind::smooth)
      add(LearntScale::smooth, t, {1}, priors.group_scale);
  }
  for (size_t g = 0; g < encoding.groupings.size(); ++g) {
    if (encoding.groupings[g].category) {
      scales.push_back({LearntScale::grouping, g, Covariance::known(priors.slope_scale), hyperparameter_count(scales)});
      continue;
    }
    std::vector<Index> runs;
    for (const VaryingPart& part : encoding.groupings[g].parts) {
      const size_t effects = encoding.effect_count(part);
      runs.insert(runs.end(), part.is_correlated ? 1 : effects, part.is_correlated ? to_index(effects) : 1);
    }
    add(LearntScale::grouping, g, runs, priors.group_scale);
  }
  return scales;
}

}  // namespace logis::host
