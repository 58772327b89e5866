// Where the likelihood is flat, a heavy-tailed prior leaves the posterior a polynomial tail along one line, which no
// elliptical proposal covers. Stretching that line by sinh turns the tail into an exponential one.
#pragma once

#include "host/inference/identification.hpp"
#include "host/inference/transport.hpp"

namespace logis::host {

class StretchedTransport final : public Transport {
 public:
  /// There must be a flat direction.
  StretchedTransport(Problem& problem, const Gaussian& frame, const Identification& identification);

  kernels::Draws to_frame(const kernels::Draws& draws) const override;

  /// Minus infinity for a draw so far out that the mass beyond it is negligible.
  void write_log_jacobian(const kernels::Draws& draws, kernels::Cells<double> out) const override;
  void pull_back(const kernels::Draws& draws, kernels::Cells<float> gradients) const override;

 private:
  /// For each draw and direction: the argument x of sinh, and sinh(x) - x.
  struct Arguments {
    kernels::Array<float> x, displacements;
  };
  Arguments arguments(const kernels::Draws& draws) const;

  /// Coefficients x directions, and transposed. A draw times the dual basis gives its arguments.
  kernels::Multiplier<float> directions_, transposed_directions_, dual_basis_, transposed_dual_basis_;
};

}  // namespace logis::host
