// How much a posterior hangs on its prior, found by raising the prior to a power and reweighting the draws (Kallioinen,
// Paananen, Bürkner and Vehtari, 2023).
#pragma once

#include "host/posterior/model_state.hpp"

namespace logis::host {

/// The coefficients and hyperparameters whose sensitivity passes the threshold.
std::vector<std::string> decided_by_prior(const ModelState& state, int threads);

}  // namespace logis::host
