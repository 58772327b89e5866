// Centring and scaling the columns, and setting the prior on that scale.
#pragma once

#include <functional>
#include <string>

#include "host/model/prior.hpp"
#include "kernels/backend.hpp"

namespace logis::host {

/// The standardised column j is (x - centre[j]) / scale[j]. The intercept, if any, is first.
struct Scaling {
  bool intercept = true;
  std::vector<double> centre;
  std::vector<double> scale;

  void apply(kernels::Rows& rows) const;

  /// Column j of some standardised coefficients (points x coefficients), in the data's own units.
  template <class Points>
  Vector in_data_units(const Points& points, Index j) const {
    Vector values = points.col(j).template cast<double>() / scale[to_size(j)];
    for (Index k = 1; intercept && j == 0 && k < points.cols(); ++k) {
      values -= points.col(k).template cast<double>() * (centre[to_size(k)] / scale[to_size(k)]);
    }
    return values;
  }

  /// The inverse, for one point.
  Vector standardised(const Vector& point) const;

  /// Of coefficient j, if the standardised coefficients are independent with these sds.
  double sd_in_data_units(const Vector& sds, Index j) const;
};

/// Passes over the unstandardised rows, wherever they are.
struct Surveyor {
  /// These columns, clipped.
  std::function<kernels::Survey(const std::vector<size_t>&, std::span<const kernels::Clip>)> survey;
  /// These columns (row-major) and the trials of a fixed sample of rows.
  std::function<void(const std::vector<size_t>&, std::vector<double>&, std::vector<double>&)> sample;

  static Surveyor of(kernels::Backend& backend, const kernels::Rows& rows);
};

struct ScaledPrior {
  Scaling scaling;
  IndependentPrior prior;
  Vector reach;  ///< Each standardised column's largest magnitude.
};

/// `names` has one entry a coefficient.
ScaledPrior scale_columns(const kernels::Survey& survey, const Surveyor& surveyor,
                          const std::vector<std::string>& names, bool intercept, const FitOptions& options,
                          std::vector<std::string>& notices);

}  // namespace logis::host
