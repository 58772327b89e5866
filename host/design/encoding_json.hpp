// An encoding as JSON, for the model file and for a table's parts.
#pragma once

#include "host/base/json.hpp"
#include "host/design/encoding.hpp"

namespace logis::host {

Json encoding_to_json(const Encoding& encoding);
Encoding encoding_from_json(const Json& json);

}  // namespace logis::host
