// Functions of numbers that make several columns. Their parameters are:
//   poly    for each input and each degree k from 1: the shift and the scale in the recurrence for the k-th
//           orthonormal polynomial
//   spline  df + 1 knots
//   rbf     each input's mean and sd; the width; then the standardised centres, one after another
//   smooth  size + 2 knots; then each column's values at them
//   ns, bs  the knots, from one boundary to the other
//   cut     size + 1 breaks; then the two flags of its rule
#pragma once

#include <span>

#include "host/design/encoding.hpp"

namespace logis::host {

using Inputs = std::vector<std::span<const double>>;

inline bool is_map(BasisKind kind) { return kind >= BasisKind::poly; }

/// That a model file may have.
size_t largest_map_size(BasisKind kind);
bool has_sound_parameters(const Basis& basis);
double map_width(const Basis& basis);

/// What tells its columns apart in their names.
std::vector<std::string> map_tags(const Basis& basis);

/// For a spline of any kind its knots, and for a cut its breaks; otherwise none.
std::span<const double> knots_of(const Basis& basis);

struct CutRule {
  bool closes_right = true;
  bool closes_both_ends = false;
};

/// Which of a cut's intervals holds x; negative if none does.
std::int32_t interval_of(const Basis& basis, double x);

/// Sets the parameters that are not yet set, whatever the order of the rows.
void learn_map(Basis& basis, const Inputs& inputs, std::span<const double> frequencies);

std::vector<std::vector<double>> apply_map(const Basis& basis, const Inputs& inputs);

}  // namespace logis::host
