// Centring and scaling the columns, and setting the prior on that scale.
#pragma once

#include <string>

#include "host/design/centring.hpp"
#include "host/model/prior.hpp"
#include "host/rows/row_source.hpp"

namespace logis::host {

/// Between standardised coefficients and those in the data's own units.
struct Scaling : ColumnScales {
  bool intercept = true;  ///< If so, it is first.

  std::vector<LowerTerm> lower_terms{};

  /// Coefficient j in the data's own units is this sum of standardised coefficients.
  std::map<Index, double> weights_of(Index j) const;

  /// Column j of some standardised coefficients (points x coefficients), in the data's own units.
  template <class Points>
  Vector in_data_units(const Points& points, Index j) const {
    Vector values = Vector::Zero(points.rows());
    for (const auto& [k, weight] : weights_of(j)) values += points.col(k).template cast<double>() * weight;
    return values;
  }

  /// The inverse, for one point.
  Vector standardised(const Vector& point) const;

  /// Of coefficient j, if the standardised coefficients are independent with these sds.
  double sd_in_data_units(const Vector& sds, Index j) const;
};

struct ScaledPrior {
  Scaling scaling;
  Prior prior;
  Vector column_bounds;  ///< Each standardised column's largest magnitude.
};

/// `names` has one entry a coefficient.
ScaledPrior scale_columns(const kernels::ColumnStatistics& statistics, RowSource& rows,
                          const std::vector<std::string>& names, bool intercept, const FitOptions& options,
                          std::vector<Notice>& notices);

}  // namespace logis::host
