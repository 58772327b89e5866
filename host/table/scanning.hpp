// Taking pieces off the ends of a cell's text.
#pragma once

#include <algorithm>
#include <string_view>

namespace logis::host {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Returns the one that was taken, or nothing.
inline std::string_view take_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return prefix;
  }
  return {};
}

inline std::string_view take_suffix(std::string_view& text, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    return suffix;
  }
  return {};
}

inline bool skip(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  return !take_prefix(text, prefixes).empty();
}

inline std::string_view take_digits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, static_cast<size_t>(std::ranges::find_if_not(text, is_digit) - text.begin()));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace logis::host
