#pragma once

#include <span>
#include <vector>

namespace logis::host {

/// For each of the `targets`, the smallest value at which the cumulative weight passes it. Exact, and linear
/// in the number of values, which must be finite.
std::vector<double> values_at_weights(std::span<const double> values, std::span<const double> weights,
                                      std::span<const double> targets);

/// The standard normal's, with this much of its mass above. That must be at most a half.
double upper_normal_quantile(double beyond);

/// The middles of equally likely slices of the standard normal.
std::vector<double> normal_slices(size_t count);

/// R's default quantiles of values that are each repeated by a frequency.
std::vector<double> frequency_quantiles(std::span<const double> values, std::span<const double> frequencies,
                                        std::span<const double> levels);

}  // namespace logis::host
