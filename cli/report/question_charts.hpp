// Charts of what the model says of a table, as `effects` and totals give it.
#pragma once

#include "logis/logis.hpp"

namespace logis::cli {

/// Each column's curve, averaged over some of the rows that were scored. Empty if the model has no columns.
std::string effects_section(const Model& model, const Table& table, const Predictions& predictions, double interval,
                            const Compute& compute);

/// The outcomes of each level of the categories and groupings, against what the model simulates. Empty if there are
/// none.
std::string predictive_check_section(const Model& model, const Predictor& predictor, const Table& table,
                                     const Predictions& predictions, double interval);

}  // namespace logis::cli
