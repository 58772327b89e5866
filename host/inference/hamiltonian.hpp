// Hamiltonian Monte Carlo for a whole population, on the path from a standard normal to a target.
#pragma once

#include "host/inference/target.hpp"

namespace logis::host {

/// At temperature beta, particles have the density normal(u) * exp(beta * log_ratio(u)).
struct Particles {
  kernels::Draws positions;
  kernels::Values log_ratios;  ///< The target's log density minus the standard normal's.
};

class Hamiltonian {
 public:
  Hamiltonian(Problem& problem, Target& target) : problem_(problem), target_(target) {}

  /// Minus infinity where the target is not a number.
  kernels::Values log_ratios(const kernels::Draws& positions);

  /// One Metropolis move for every particle. The step size then adapts to the share accepted.
  void move(Particles& particles, double beta);

  /// One Metropolis move that offers fresh normals for the target's scales. It needs no gradient, so it frees a
  /// particle whose scale has made the rest too stiff to move.
  void redraw_scales(Particles& particles, double beta);

  size_t gradient_count() const { return gradient_count_; }

 private:
  Problem& problem_;
  Target& target_;
  double step_ = 0.6;
  size_t gradient_count_ = 0;
};

}  // namespace logis::host
