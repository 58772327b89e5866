// Rules for the integral over one level's effects, from the coarsest up.
#pragma once

#include <optional>

#include "kernels/grouped_rows.hpp"

namespace logis::host {

/// The product of a rule for each effect; nothing if that would have too many nodes. With no effects it has one.
std::optional<kernels::Quadrature> integration_rule(size_t effects, size_t fineness);

/// A lattice for drawing effects that need a rule of this fineness.
kernels::Quadrature lattice_rule(size_t effects, size_t fineness);

}  // namespace logis::host
