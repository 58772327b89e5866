// poly, spline, rbf and smooth. Their parameters are:
//   poly    for each input and each degree k from 1: the shift and the scale in the recurrence for the k-th
//           orthonormal polynomial
//   spline  df + 1 knots
//   rbf     each input's mean and sd; the width; then the standardised centres, one after another
//   smooth  size + 2 knots; then each column's values at them
#pragma once

#include <span>

#include "host/design/encoding.hpp"

namespace logis::host {

using Inputs = std::vector<std::span<const double>>;

inline bool is_map(BasisKind kind) {
  return kind == BasisKind::poly || kind == BasisKind::spline || kind == BasisKind::rbf || kind == BasisKind::smooth;
}

/// That a model file may have.
size_t largest_map_size(BasisKind kind);
size_t map_parameter_count(const Basis& basis);
double map_width(const Basis& basis);

/// What tells its columns apart in their names.
std::vector<std::string> map_tags(const Basis& basis);

/// Sets the parameters, whatever the order of the rows.
void learn_map(Basis& basis, const Inputs& inputs, std::span<const double> frequencies);

std::vector<std::vector<double>> apply_map(const Basis& basis, const Inputs& inputs);

}  // namespace logis::host
