// The summary as JSON, for the model file and for `--json`.
#pragma once

#include "host/base/json.hpp"
#include "logis/model.hpp"

namespace logis::host {

/// Without the notices, the seconds, and LOO's values for each row.
Json summary_to_json(const Summary& summary);
Summary summary_from_json(const Json& json);

}  // namespace logis::host
