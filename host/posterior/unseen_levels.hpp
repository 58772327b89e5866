// A level that the fit did not see is scored as one drawn from the fit's rows.
#pragma once

#include "host/posterior/model_state.hpp"

namespace logis::host {

/// A model for rows in which these variables have unseen levels. Each of its draws is the fit's, with one level drawn
/// for each variable, which then takes any cell.
ModelState with_drawn_levels(const ModelState& fitted, const std::vector<size_t>& variables);

}  // namespace logis::host
