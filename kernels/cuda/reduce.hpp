#pragma once

#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

/// Waits for the sum. It repeats bit for bit on one GPU.
double sum(Session& session, const double* values, size_t count);

}  // namespace logis::kernels::cuda
