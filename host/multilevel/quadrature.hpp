// Rules for the integral over one level's effects, from the coarsest up.
#pragma once

#include <optional>

#include "kernels/grouped_rows.hpp"

namespace logis::host {

/// The product of Gauss-Hermite rules; nothing if that would have too many nodes. With no effects it has one.
std::optional<kernels::Quadrature> hermite_rule(size_t effects, size_t fineness);

/// A lattice for drawing effects that need a Hermite rule of this fineness.
kernels::Quadrature lattice_rule(size_t effects, size_t fineness);

}  // namespace logis::host
