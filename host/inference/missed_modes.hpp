// A heavy-tailed prior can give a posterior a second mode, and a sample that misses it looks healthy. Expectation
// propagation sees all the modes along each coefficient, so it is the second opinion.
#pragma once

#include "host/inference/expectation_propagation.hpp"
#include "host/inference/fault.hpp"
#include "host/inference/identification.hpp"
#include "host/inference/sample.hpp"

namespace logis::host {

std::optional<Fault> find_missed_mode(const Sample& sample, const Prior& prior, const Propagated& expected,
                                      const Identification& identification);

}  // namespace logis::host
