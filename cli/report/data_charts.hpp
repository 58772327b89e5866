// The parts of a report that need data. Each is HTML, and empty if it does not apply.
#pragma once

#include "logis/logis.hpp"

namespace logis::cli {

std::string calibration_section(const Predictions& predictions);

/// For a model of one or two columns.
std::string predictive_section(const Model& model, const Predictor& predictor, const Table& table,
                               const Predictions& predictions, double interval);

}  // namespace logis::cli
