#pragma once

#include "host/inference/row_space.hpp"
#include "host/posterior/model_state.hpp"

namespace logis::host {

/// Sets the Laplace mode and sds in the data's own units. If the rows' span was sampled, `laplace` is of that.
void set_laplace_moments(ModelState& state, const Gaussian& laplace, const RowSpace* row_space, int threads);

/// `values` has one for each draw. Those over `neutral` count as positive.
Coefficient summarise_values(const std::string& name, const Sample& sample, const Vector& values,
                             double interval = kUsualInterval, double neutral = 0);

/// From the draws; for the Laplace approximation, exactly.
std::vector<Coefficient> summarise_coefficients(const ModelState& state, const std::vector<std::string>& names,
                                                int threads, double interval = kUsualInterval);

}  // namespace logis::host
