#pragma once

#include <nlohmann/json.hpp>

#include "cli/terminal.hpp"

namespace logis::cli {

using Json = nlohmann::ordered_json;

inline Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

/// ASCII only, so that no name can act on a terminal.
inline void print_json(const Json& json) { print(json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n"); }

}  // namespace logis::cli
