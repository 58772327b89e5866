// The part of a fitted model that only a multilevel one has, and its values in the data's own units.
#pragma once

#include "host/model/covariance.hpp"
#include "host/rows/row_source.hpp"

namespace logis::host {

/// Its draws are those of the model's sample.
struct Multilevel {
  ScalePriors priors;
  Matrix hyperparameters;  ///< As covariance.hpp has them.

  ColumnScales columns{};  ///< Of what multiplies each effect, grouping by grouping.
  /// The standardised effects: groupings, by their levels, by a level's effects.
  Vector centre{};
  Batch deviations{};
  Vector largest_deviations{};

  std::vector<bool> has_learnt_prior{};  ///< For each coefficient.

  /// Sets the effects, and their largest deviations.
  void set_effects(Vector means, Batch from_means);
};

/// Where a grouping's effects are.
struct GroupingPlace {
  Index effects, levels;
  Index first_column, first_effect;
};

/// For each grouping, and then one of no levels that starts at their end.
std::vector<GroupingPlace> grouping_places(const Encoding& encoding);

/// From one level's standardised effects to those in the data's own units.
Matrix to_data_units(const Encoding& encoding, const ColumnScales& columns, size_t grouping);

std::vector<std::string> hyperparameter_names(const Encoding& encoding, const ScalePriors& priors);

/// Sds and correlations in the data's own units, for some draws of the hyperparameters.
Matrix reported_hyperparameters(const Encoding& encoding, const Multilevel& fitted, const Matrix& hyperparameters);

}  // namespace logis::host
