// Independent priors of one family on the standardised coefficients.
#pragma once

#include "host/algebra.hpp"
#include "kernels/prior_shape.hpp"
#include "logis/options.hpp"

namespace logis::host {

struct IndependentPrior {
  PriorFamily family = PriorFamily::normal;  ///< Cauchy is student_t with one degree of freedom.
  double df = 0;
  Vector location;
  Vector scale;

  static IndependentPrior standard_normal(Index size) {
    return {PriorFamily::normal, 0, Vector::Zero(size), Vector::Ones(size)};
  }

  Index size() const { return location.size(); }
  bool is_normal() const { return family == PriorFamily::normal; }
  bool has_heavy_tails() const { return family == PriorFamily::student_t; }

  /// At the centre plus each row of `deviations`, which may be too small for that sum to hold.
  Vector log_density(const Vector& centre, const Matrix& deviations) const;
  double log_density(const Vector& point) const { return log_density(point, Matrix::Zero(1, size()))[0]; }

  kernels::PriorShape shape() const;

  /// What the log density has beyond the sum of its shape's.
  double log_normaliser() const;

  /// A smooth stand-in for the log density with positive curvature, for Newton's method. It is exact for the normal.
  /// It rounds off the Laplace prior's kink, where a mode would sit and say nothing about the spread.
  struct Surrogate {
    double value;
    Vector gradient;
    Vector curvature;
  };
  Surrogate surrogate(const Vector& point) const;

  /// Coefficient j's prior times a normal with this precision and precision x mean.
  struct Tilted {
    double mean;
    double variance;
    double mass_near_location;  ///< Within `radius` of it.
  };
  Tilted tilt(Index j, double precision, double shift, double radius) const;
};

}  // namespace logis::host
