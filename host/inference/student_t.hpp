// The spherical Student-t. Infinite degrees of freedom give the normal.
#pragma once

#include "host/base/algebra.hpp"
#include "kernels/backend.hpp"

namespace logis::host {

/// Scales each row of standard normals, which were drawn with this key.
void to_student_t(kernels::DrawEngine& engine, kernels::Cells<float> normals, double df, const kernels::RandomKey& key);

/// Overwrites the squared radii of draws with their log densities.
void to_student_t_log_density(kernels::DrawEngine& engine, kernels::Cells<double> squared_radii, size_t width,
                              double df);

/// The radius of a normal in d dimensions is sharp, so that of a Student-t that covers it must be too.
inline double default_df(Index size) { return 4 * std::max(static_cast<double>(size), 2.0); }

}  // namespace logis::host
