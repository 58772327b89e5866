// Expectation propagation over all the effects of a multilevel model. Between sweeps, the hyperparameters take a step
// of Fisher scoring towards their mode.
#pragma once

#include "host/inference/problem.hpp"
#include "host/multilevel/site_sums.hpp"

namespace logis::host {

/// The posterior at one value of the hyperparameters. It is of *standardised* parameters: those that the loadings
/// there turn into the real ones, and whose prior is therefore standard normal. The fixed ones stay as they are.
struct ConditionalGaussian {
  Vector hyperparameters;
  Vector hyperparameter_sds;  ///< Rough.
  Gaussian gaussian;
  Matrix precision;
  Matrix covariance;
  LevelMoments integrated;
  const ParameterSet* held = nullptr;  ///< The one whose hyperparameters were given, if any.

  /// Of any set.
  LevelMoments moments_of(const ParameterSet& set) const;
  Vector hyperparameters_of(const ParameterSet& set) const {
    return hyperparameters.segment(set.scale.first_hyperparameter, set.scale.covariance.size());
  }
};

/// It leaves the sites in the rows.
ConditionalGaussian propagate_expectations(Arrangement& model, Problem& problem);

/// Goes on from there, with one set's hyperparameters held at theirs among these.
void propagate_again(Arrangement& model, Problem& problem, const ParameterSet& held, const Vector& hyperparameters,
                     ConditionalGaussian& at);

/// Multiplies each row's parameters by the loadings at `at`, or by their transposes.
void apply_loadings(const Arrangement& model, const ConditionalGaussian& at, bool transposed, Matrix& rows);

}  // namespace logis::host
