#include "host/multilevel/scale_marginal.hpp"

#include <Eigen/Cholesky>

#include "host/base/eigenvectors.hpp"

namespace logis::host {
namespace {

using LevelMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMaxEffects, kMaxEffects>;
using LevelVector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMaxEffects>;

/// Each level's Gaussian likelihood: its posterior with the standard normal prior taken out.
class LevelLikelihoods {
 public:
  explicit LevelLikelihoods(LevelMoments moments)
      : shifts_(std::move(moments.means)), precisions_(std::move(moments.covariances)) {
    const Index effects = shifts_.rows();
    for (Index level = 0; level < shifts_.cols(); ++level) {
      auto precision = Matrix::Map(precisions_.col(level).data(), effects, effects);
      const LevelMatrix inverse = LevelMatrix(precision).llt().solve(LevelMatrix::Identity(effects, effects));
      shifts_.col(level) = LevelVector(inverse.lazyProduct(shifts_.col(level)));
      precision = inverse - LevelMatrix::Identity(effects, effects);
    }
    if (effects == 1) precisions_ = precisions_.cwiseMax(0);
  }

  /// If the standardised effects had this loading.
  double log_marginal(const LevelMatrix& loading) const {
    const Index effects = shifts_.rows();
    if (effects == 1) {
      const double variance = loading(0, 0) * loading(0, 0);
      const Eigen::ArrayXXd total = 1 + variance * precisions_.array();
      return (variance * shifts_.array().square() / total - total.log()).sum() / 2;
    }
    double sum = 0;
    for (Index level = 0; level < shifts_.cols(); ++level) {
      const LevelMatrix half = Matrix::Map(precisions_.col(level).data(), effects, effects).lazyProduct(loading);
      const Eigen::LLT<LevelMatrix> root(loading.transpose().lazyProduct(half) +
                                         LevelMatrix::Identity(effects, effects));
      const LevelVector pull = loading.transpose().lazyProduct(shifts_.col(level));
      sum += root.matrixL().solve(pull).squaredNorm() / 2 - std::log(root.matrixLLT().diagonal().prod());
    }
    return sum;
  }

 private:
  Matrix shifts_, precisions_;
};

LevelMoments independent_moments(const ConditionalGaussian& at, const ParameterSet& set) {
  if (set.is_integrated() || set.effects() > 1 || set.count > kMostRotated) return at.moments_of(set);
  const Eigenvectors axes = eigenvectors(at.covariance.block(set.first, set.first, set.count, set.count));
  return {at.gaussian.mean.segment(set.first, set.count).transpose() * axes.vectors, axes.values.transpose()};
}

}  // namespace

std::vector<QuantileMap> scale_maps(const ConditionalGaussian& at, const ParameterSet& set, bool from_prior_alone) {
  const Covariance& covariance = set.scale.covariance;
  const LevelLikelihoods levels(independent_moments(at, set));
  const Vector centre = at.hyperparameters_of(set);
  const Matrix loading = covariance.loading(centre);
  std::vector<QuantileMap> maps;
  for (Index k = 0; k < centre.size(); ++k) {
    const auto log_density = [&](double value) {
      const Vector change = (value - centre[k]) * Vector::Unit(centre.size(), k);
      const Matrix moved = covariance.loading(centre + change);
      return covariance.log_prior((centre + change).transpose())[0] +
             (from_prior_alone ? 0 : levels.log_marginal(loading.triangularView<Eigen::Lower>().solve(moved)));
    };
    const double width = at.hyperparameter_sds[set.scale.first_hyperparameter + k];
    const double tilt = at.held == &set && !from_prior_alone
                            ? (log_density(centre[k] + width) - log_density(centre[k] - width)) / (2 * width)
                            : 0;
    maps.emplace_back([&](double value) { return log_density(value) - tilt * value; }, centre[k], width);
  }
  return maps;
}

}  // namespace logis::host
