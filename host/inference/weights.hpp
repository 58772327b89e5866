// From log weights to smoothed weights and their diagnostics.
#pragma once

#include "host/base/algebra.hpp"
#include "host/inference/fault.hpp"
#include "kernels/draws.hpp"

namespace logis::host {

/// What some weights are worth.
struct Weights {
  size_t count = 0;
  double pareto_k = 0;
  double ess = 0;  ///< Kish's.
  double log_mean = 0;
  double log_mean_se = 0;
  bool has_nan = false;  ///< Or plus infinity. Such a draw gets no weight.

  double efficiency() const { return ess / static_cast<double>(count); }
  bool has_safe_tail() const;

  std::optional<Fault> fault(double least_ess) const;
};

/// Writes the smoothed weights, which sum to one. Draw s belongs to the independent unit s % units: antithetic couples
/// are one unit.
Weights smooth_weights(kernels::DrawEngine& engine, kernels::Cells<const double> log_weights, size_t units,
                       kernels::Cells<double> normalised);

struct HostWeights : Weights {
  Vector normalised;
};

/// The same, on the host.
HostWeights smooth_weights(std::span<const double> log_weights, size_t units);

/// The standard error of the sum of terms, where term s belongs to the independent unit s % units.
double error_of_sum(const Vector& terms, size_t units);

/// With a fixed number of draws, fewer effective ones than this are unreliable.
inline constexpr double kLeastEss = 100;

/// From this efficiency, a proposal is sound and a fault comes from having too few draws.
inline constexpr double kSoundEfficiency = 0.3;

double pareto_k_limit(size_t draws);

/// Smooths the largest of some ratios in place, and returns Pareto k.
double smooth_tail(std::span<double> ratios);

}  // namespace logis::host
