// Weighted draws, and estimates from them with honest errors.
#pragma once

#include "host/base/algebra.hpp"

namespace logis::host {

/// Draw s is centre + deviations.row(s). If there are more weights than rows, the rest are the mirror images,
/// centre - deviations.row(s), in the same order; an odd count leaves out the last.
struct Sample {
  Vector centre;
  Batch deviations;
  Vector weights;  ///< They sum to one.
  /// For each row, which independent unit it belongs to. If empty, each row and its mirror are one.
  std::vector<Index> ancestors;

  Index count() const { return weights.size(); }
  Index stored() const { return deviations.rows(); }

  /// One value a draw, from a linear function's change at each stored deviation.
  Vector mirror(const Vector& stored_values, double at_centre = 0) const {
    Vector values(count());
    values << at_centre + stored_values.array(), at_centre - stored_values.head(count() - stored()).array();
    return values;
  }

  Vector column(Index j) const { return mirror(deviations.col(j).cast<double>(), centre[j]); }
};

struct Estimate {
  double mean = 0;
  double sd = 0;
  double mcse = 0;
};

/// Errors come from the spread between independent units, so they allow for weights, couples and shared ancestors.
Estimate estimate(const Sample& sample, const Vector& values);

/// The lesser of those that the errors of the mean and of the variance imply.
double effective_size(const Sample& sample, const Vector& values);

}  // namespace logis::host
