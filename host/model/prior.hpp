// Independent priors of one family on the standardised coefficients: all that a sampler may ask of them.
#pragma once

#include "host/base/algebra.hpp"
#include "kernels/prior_families.hpp"

namespace logis::host {

struct Prior {
  kernels::PriorShape shape;  ///< Its density and slope, for the backends.
  Vector location;
  Vector scale;

  /// At location zero and scale one.
  static Prior unit(Index size, kernels::PriorShape shape = {}) {
    return {shape, Vector::Zero(size), Vector::Ones(size)};
  }

  Index size() const { return location.size(); }
  bool is_gaussian() const { return shape.is_gaussian(); }

  /// Moments exist below this order.
  double tail_index() const;
  bool has_heavy_tails() const { return tail_index() < HUGE_VAL; }

  /// At the centre plus each row of `deviations`, which may be too small for that sum to hold.
  Vector log_density(const Vector& centre, const Matrix& deviations) const;
  double log_density(const Vector& point) const { return log_density(point, Matrix::Zero(1, size()))[0]; }

  /// What the log density has beyond the sum of its shape's.
  double log_normaliser() const;

  /// A smooth quadratic around a point, with positive curvature, for Newton's method. It is exact for a Gaussian.
  struct StandIn {
    double value;
    Vector gradient;
    Vector curvature;
  };
  StandIn stand_in(const Vector& point) const;

  /// Coefficient j's prior times a normal with this precision and precision x mean.
  struct Tilted {
    double mean;
    double variance;
    double mass_near_location;  ///< Within `radius` of it.
  };
  Tilted tilt(Index j, double precision, double shift, double radius) const;
};

}  // namespace logis::host
