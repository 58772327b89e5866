#pragma once

#include "host/posterior/model_state.hpp"

namespace logis::host {

/// Fills in what follows from the encoding and the prior, and a formula if none was written.
void complete_record(ModelState& state);

}  // namespace logis::host
