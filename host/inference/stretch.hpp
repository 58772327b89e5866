// Where the likelihood is flat, a Student-t prior leaves the posterior a polynomial tail along one line, which no
// elliptical proposal covers. Stretching that line by sinh turns the tail into an exponential one.
#pragma once

#include "host/inference/identification.hpp"

namespace logis::host {

/// An odd map of a Gaussian's whitened space onto itself. Without flat directions it is the identity.
class Stretch {
 public:
  Stretch() = default;
  Stretch(const Problem& problem, const Gaussian& gaussian, const Identification& identification);

  /// The draws themselves, if there is nothing to stretch.
  kernels::Draws apply(DrawEngine& engine, const kernels::Draws& draws) const;

  /// Adds `log_determinant` to it. Minus infinity for a draw so far out that the mass beyond it is negligible.
  void write_log_jacobian(DrawEngine& engine, const kernels::Draws& draws, double log_determinant,
                          kernels::Cells<double> out) const;

  /// Turns gradients at apply(draws) into gradients, Jacobian included, at the draws.
  void pull_back(DrawEngine& engine, const kernels::Draws& draws, kernels::Cells<float> gradients) const;

 private:
  /// For each draw and direction: the argument x of sinh, and sinh(x) - x.
  struct Arguments {
    kernels::Array<float> x, excess;
  };
  Arguments arguments(DrawEngine& engine, const kernels::Draws& draws) const;

  size_t direction_count_ = 0;
  /// Coefficients x directions, and transposed. A draw times the gauges gives the arguments; the directions are dual.
  kernels::Multiplier<float> gauges_, transposed_gauges_, directions_, transposed_directions_;
};

}  // namespace logis::host
