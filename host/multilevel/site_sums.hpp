// The two passes over grouped rows in a sweep of expectation propagation. Given the rows' sites the model is Gaussian,
// so the integrated grouping is eliminated exactly, a level at a time.
#pragma once

#include "host/multilevel/arrangement.hpp"

namespace logis::host {

/// A Gaussian likelihood of the parameters: exp(shift . x - x' precision x / 2).
struct SiteSums {
  Matrix precision;
  Vector shift;
};

/// The posterior of each level's standardised effects, whose prior is standard normal. Each column is a level's.
struct LevelMoments {
  Matrix means;
  Matrix covariances;
};

/// A site for each row from its own outcome, as iteratively reweighted least squares begins.
void start_sites(kernels::GroupedRows& rows);

/// `loading` is the integrated grouping's.
SiteSums sum_sites(const kernels::GroupedRows& rows, const Matrix& loading, int threads);

struct SiteUpdate {
  LevelMoments levels;
  double change = 0;  ///< Roughly, the squared distance in posterior sds that whole steps would move the mean.
};

/// Moves each site by `damping` of the way to what matches its row's marginal, under this posterior of the parameters.
SiteUpdate update_sites(kernels::GroupedRows& rows, const Matrix& loading, const Vector& mean, const Matrix& covariance,
                        double damping, int threads);

}  // namespace logis::host
