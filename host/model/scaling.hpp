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

/// Where a column lies, and what its prior's scale is divided by.
struct ColumnSpread {
  double centre, scale, min, max;
};

/// `names` are those of the rows' first columns, as the sums are.
std::vector<ColumnSpread> measure_columns(std::span<const kernels::ColumnSums> sums, RowSource& rows,
                                          const std::vector<std::string>& names, const FitOptions& options,
                                          std::vector<Notice>& notices);

/// Both have one entry a coefficient.
ScaledPrior scale_columns(std::span<const ColumnSpread> columns, const std::vector<std::string>& names, bool intercept,
                          const PriorOptions& wanted);

}  // namespace logis::host
