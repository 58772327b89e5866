#pragma once

#include "host/inference/sample.hpp"
#include "logis/sampling.hpp"

namespace logis::host {

/// From normalised weights. It is reliable only if they are too, which the caller knows.
Expectation self_normalised(const Sample& sample, const Vector& values);

/// The mean of exp(log_weights) * values, in units of exp(log_unit). Draw s is in the independent unit s % units.
Expectation plain(std::span<const double> log_weights, const Vector& values, size_t units, double log_unit = 0);

}  // namespace logis::host
