// The host's own work on a few draws of a batch. Each check throws DeviceError if the GPU's differs beyond rounding.
#pragma once

#include <functional>

#include "kernels/cuda/checks/compare.hpp"
#include "kernels/draws.hpp"

namespace logis::kernels::cuda {

inline constexpr size_t kSampledDraws = 2;

void check_normals(const RandomKey& key, Cells<const double> found);

/// `window` is a step on the sampled draws. `before` and `after` will hold its operands one after another, and then
/// the draws and the cells of its product if it has one.
std::function<void()> step_check(const steps::Step& window, const std::shared_ptr<std::vector<double>>& before,
                                 const std::shared_ptr<std::vector<double>>& after, std::uint64_t seed);

/// `values` are those of draws `first` and on.
void check_tally(std::span<const double> values, size_t first, const Tally& found);
void check_largest(std::span<const double> values, size_t first, size_t draws, std::span<const Ranked> found);

/// The first row of `pairs` is what the others are taken from.
void check_co_moments(Cells<const double> pairs, const CoMoments& found);

void check_resampling(std::span<const double> weights, double uniform, std::span<const size_t> parents);

}  // namespace logis::kernels::cuda
