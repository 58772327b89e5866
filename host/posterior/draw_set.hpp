#pragma once

#include "host/inference/sample.hpp"
#include "kernels/backend.hpp"
#include "logis/options.hpp"

namespace logis::host {

/// The draws, ready to score rows. Where there are enough of them they are whitened, which lets 16-bit products keep
/// their accuracy however correlated the columns are.
std::unique_ptr<kernels::Scorer> make_scorer(kernels::Backend& backend, const Sample& sample, const Compute& compute);

}  // namespace logis::host
