#pragma once

#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

std::unique_ptr<Likelihood> make_likelihood(Session& session, Rows rows);
std::unique_ptr<Scorer> make_scorer(Session& session, const DrawSet& draws);

}  // namespace logis::kernels::cuda
