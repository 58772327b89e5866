#include "host/model/prior.hpp"

namespace logis::host {
namespace {

constexpr double kLeastCurvatureOverPull = 0.1;  // a heavy tail's own curvature is negative
constexpr Index kMixingNodes = 160;

}  // namespace

double Prior::tail_index() const {
  return shape.visit([](const auto& family) { return family.tail_index(); });
}

double Prior::log_normaliser() const {
  const double each = shape.visit([](const auto& family) { return family.log_normaliser(); });
  return static_cast<double>(size()) * each - scale.array().log().sum();
}

Vector Prior::log_density(const Vector& centre, const Matrix& deviations) const {
  Vector sum = Vector::Constant(deviations.rows(), log_normaliser());
  for (Index j = 0; j < size(); ++j) {
    sum += deviations.col(j).unaryExpr(
        [&](double deviation) { return shape.log_density((deviation + (centre[j] - location[j])) / scale[j]); });
  }
  return sum;
}

Prior::StandIn Prior::stand_in(const Vector& point) const {
  StandIn sum{0, Vector(size()), Vector(size())};
  for (Index j = 0; j < size(); ++j) {
    const double x = (point[j] - location[j]) / scale[j];
    const kernels::priors::StandIn own = shape.visit([&](const auto& family) { return family.stand_in(x); });
    sum.value += own.value;
    sum.gradient[j] = -own.pull * x / scale[j];
    sum.curvature[j] = std::max(own.curvature, kLeastCurvatureOverPull * own.pull) / (scale[j] * scale[j]);
  }
  return sum;
}

Prior::Tilted Prior::tilt(Index j, double precision, double shift, double radius) const {
  // A sum over the log of the random variance: given that, the product is normal, however narrow either factor is.
  const kernels::priors::Mixing mixing = shape.visit([](const auto& family) { return family.mixing(); });
  const Eigen::ArrayXd log_variance = Eigen::ArrayXd::LinSpaced(kMixingNodes, mixing.lowest, mixing.highest);
  const Eigen::ArrayXd variance = log_variance.exp();
  Eigen::ArrayXd log_mass = variance.binaryExpr(log_variance, mixing.log_density);

  const double centred_shift = shift - precision * location[j];
  const Eigen::ArrayXd spread = (precision + (variance * scale[j] * scale[j]).inverse()).inverse();
  const Eigen::ArrayXd centre = centred_shift * spread;
  log_mass += (spread.log() - log_variance + centred_shift * centre) / 2;
  Eigen::ArrayXd mass = (log_mass - log_mass.maxCoeff()).exp();
  mass /= mass.sum();

  const double mean = (mass * centre).sum();
  double near = 0;
  for (Index k = 0; k < kMixingNodes && radius > 0; ++k) {
    const double rate = 1 / std::sqrt(2 * spread[k]);
    near += mass[k] * (std::erf((radius - centre[k]) * rate) + std::erf((radius + centre[k]) * rate)) / 2;
  }
  return {location[j] + mean, (mass * (spread + (centre - mean).square())).sum(), near};
}

}  // namespace logis::host
