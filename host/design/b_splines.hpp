// The columns of R's bs() and ns(), with no intercept. The knots include the two boundary ones.
#pragma once

#include "host/base/algebra.hpp"

namespace logis::host {

/// Rows x columns. Beyond the boundary the outer polynomials go on.
Matrix b_splines(std::span<const double> knots, Index degree, std::span<const double> x);

/// Cubic, and straight beyond the boundary.
Matrix natural_splines(std::span<const double> knots, std::span<const double> x);

}  // namespace logis::host
