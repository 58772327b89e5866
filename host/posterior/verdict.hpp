// An inference's facts, in words: why its method ran, whether to trust it, and what else to know.
#pragma once

#include "host/inference/ladder.hpp"

namespace logis::host {

/// One line: the fault and its cure if there is one, else the diagnostics. It may mark options.
std::string verdict(const std::optional<Fault>& fault, std::string_view cure, double ess,
                    std::optional<double> pareto_k);

/// Fills in the method, the diagnostics and their notices. `names` are the coefficients'.
void describe(const Inference& inference, const Problem& problem, const std::vector<std::string>& names,
              Summary& summary);

}  // namespace logis::host
