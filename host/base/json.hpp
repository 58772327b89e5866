// Reading and writing JSON. What is not as it should be throws Json::exception or std::out_of_range.
#pragma once

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

namespace logis::host {

using Json = nlohmann::ordered_json;

/// ASCII only, so that no name can act on a terminal.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

/// Refuses deep nesting, which would overflow the stack.
inline Json parse_json(std::string_view text) {
  constexpr int kDeepest = 12;
  return Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
    return depth <= kDeepest ? true : throw std::out_of_range("it nests too deeply");
  });
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> optional_from(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<T>());
}

/// JSON writes what is not finite as null, which reads back as NaN.
inline double number_from(const Json& json) { return json.is_null() ? NAN : json.get<double>(); }

/// Refuses a fraction, which a cast would take with undefined results.
template <class Integer>
Integer integer_from(const Json& json) {
  if (!json.is_number_integer()) throw std::out_of_range("a count is not whole");
  return json.get<Integer>();
}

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
