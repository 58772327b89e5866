// The summary and the encoding as JSON, for the model file and for `--json`.
#pragma once

#include <nlohmann/json.hpp>

#include "host/model/encoding.hpp"
#include "logis/model.hpp"

namespace logis::host {

using Json = nlohmann::ordered_json;

/// Without the seconds, and without LOO's values for each row.
Json summary_to_json(const Summary& summary);
Summary summary_from_json(const Json& json);

Json encoding_to_json(const Encoding& encoding);
Encoding encoding_from_json(const Json& json);

/// JSON writes what is not finite as null, which reads back as NaN.
double number_from_json(const Json& json);

/// ASCII only, so that no name can act on a terminal.
std::string dump(const Json& json, int indent = -1);

/// Writes an enumerator as its name, and refuses any other name.
template <class Enum, size_t kCount>
struct EnumNames {
  std::array<std::string_view, kCount> names;

  std::string_view operator()(Enum value) const { return names.at(static_cast<size_t>(value)); }
  Enum read(const Json& json) const {
    const auto* found = std::find(names.begin(), names.end(), json.get<std::string>());
    if (found == names.end()) throw std::out_of_range("an unknown name");
    return static_cast<Enum>(found - names.begin());
  }
};

}  // namespace logis::host
