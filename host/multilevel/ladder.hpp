// The ladder for a multilevel model: importance sampling through its transport, and then SMC.
#pragma once

#include "host/inference/ladder.hpp"
#include "host/multilevel/arrangement.hpp"

namespace logis::host {

struct MultilevelInference {
  Inference inference;     ///< Its sample is of the standardised coefficients, and is not mirrored.
  Matrix hyperparameters;  ///< At the same draws.

  /// With groupings, fewer draws are kept: these, equally weighted. Their effects are draws x (groupings, by their
  /// levels, by a level's effects).
  std::vector<Index> kept{};
  Batch effects{};
};

/// How many draws are kept of this many effects.
size_t kept_draw_count(double effects, const FitOptions& options);

/// The problem is that of the model's standard draws. `backend` sums its rows.
MultilevelInference infer(Problem& problem, Arrangement& model, kernels::Backend& backend);

}  // namespace logis::host
