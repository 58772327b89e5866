#include "host/model/prior.hpp"

#include <numbers>

#include "kernels/survey.hpp"

namespace logis::host {

kernels::PriorShape IndependentPrior::shape() const {
  using kernels::PriorShape;
  return {is_normal() ? PriorShape::normal : has_heavy_tails() ? PriorShape::student_t : PriorShape::laplace, df};
}

double IndependentPrior::log_normaliser() const {
  using kernels::log_gamma;
  double each = is_normal() ? -std::log(2 * std::numbers::pi) / 2 : -std::numbers::ln2;
  if (has_heavy_tails()) each = log_gamma((df + 1) / 2) - log_gamma(df / 2) - std::log(df * std::numbers::pi) / 2;
  return static_cast<double>(size()) * each - scale.array().log().sum();
}

Vector IndependentPrior::log_density(const Vector& centre, const Matrix& deviations) const {
  const kernels::PriorShape unit = shape();
  Vector sum = Vector::Constant(deviations.rows(), log_normaliser());
  for (Index j = 0; j < size(); ++j) {
    sum += deviations.col(j).unaryExpr(
        [&](double deviation) { return unit.log_density((deviation + (centre[j] - location[j])) / scale[j]); });
  }
  return sum;
}

IndependentPrior::Surrogate IndependentPrior::surrogate(const Vector& point) const {
  Surrogate sum{0, Vector(size()), Vector(size())};
  for (Index j = 0; j < size(); ++j) {
    const double x = (point[j] - location[j]) / scale[j];
    double pull = 1;  // minus the slope, over x
    double curvature = 1;
    if (is_normal()) {
      sum.value -= x * x / 2;
    } else if (family == PriorFamily::laplace) {
      sum.value -= std::hypot(1, x);
      pull = 1 / std::hypot(1, x);
      curvature = pull * pull * pull;
    } else {
      sum.value -= (df + 1) / 2 * std::log1p(x * x / df);
      pull = (df + 1) / (df + x * x);
      curvature = pull * (df - x * x) / (df + x * x);
    }
    sum.gradient[j] = -pull * x / scale[j];
    sum.curvature[j] = std::max(curvature, pull / 10) / (scale[j] * scale[j]);
  }
  return sum;
}

IndependentPrior::Tilted IndependentPrior::tilt(Index j, double precision, double shift, double radius) const {
  // A sum over the log of the random variance: given that, the product is normal, however narrow either factor is.
  constexpr Index kNodes = 160;
  const double width = has_heavy_tails() ? std::min(1.0, 4 / std::sqrt(df)) : 1;
  const Eigen::ArrayXd log_variance = width * Eigen::ArrayXd::LinSpaced(kNodes, -12, has_heavy_tails() ? 36 : 14);
  const Eigen::ArrayXd variance = log_variance.exp();
  Eigen::ArrayXd log_mass = log_variance - variance / 2;
  if (has_heavy_tails()) log_mass = -df / 2 * (log_variance + variance.inverse());

  const double centred_shift = shift - precision * location[j];
  const Eigen::ArrayXd spread = (precision + (variance * scale[j] * scale[j]).inverse()).inverse();
  const Eigen::ArrayXd centre = centred_shift * spread;
  log_mass += (spread.log() - log_variance + centred_shift * centre) / 2;
  Eigen::ArrayXd mass = (log_mass - log_mass.maxCoeff()).exp();
  mass /= mass.sum();

  const double mean = (mass * centre).sum();
  double near = 0;
  for (Index k = 0; k < kNodes && radius > 0; ++k) {
    const double rate = 1 / std::sqrt(2 * spread[k]);
    near += mass[k] * (std::erf((radius - centre[k]) * rate) + std::erf((radius + centre[k]) * rate)) / 2;
  }
  return {location[j] + mean, (mass * (spread + (centre - mean).square())).sum(), near};
}

}  // namespace logis::host
