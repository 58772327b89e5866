// Resampling a posterior to equal weights.
#pragma once

#include "host/posterior/model_state.hpp"

namespace logis::host {

/// In random order. 0 asks for as many as the effective sample size.
std::vector<size_t> choose_equal_draws(const ModelState& state, size_t count, std::uint64_t seed);

/// A model for scoring with the first of those, as many as there are, or else with a longer choice.
Model with_equal_draws(const ModelState& state, size_t count);

}  // namespace logis::host
