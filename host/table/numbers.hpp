// Numbers as people write them.
#pragma once

#include <optional>
#include <string_view>

namespace logis::host {

inline constexpr double kLargestExactInteger = 0x1p53;

struct Number {
  double value;
  std::string_view unit{};  ///< A percent sign or a currency.
};

/// For trimmed text. With a known decimal mark, the other mark may group thousands.
std::optional<Number> parse_number(std::string_view text, char decimal);

/// As C would read it.
std::optional<double> plain_number(std::string_view text);

}  // namespace logis::host
