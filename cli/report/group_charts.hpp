#pragma once

#include <string>

#include "logis/model.hpp"

namespace logis::cli {

/// A chart of each varying effect over its levels; empty for a model with no groupings.
std::string groupings_section(const Model& model, double interval);

}  // namespace logis::cli
