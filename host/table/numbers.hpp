// Numbers as people write them.
#pragma once

#include <optional>
#include <string_view>

namespace logis::host {

inline constexpr double kLargestExactInteger = 0x1p53;

struct Number {
  double value;
  std::string_view unit{};  ///< A percent sign, a currency or a word.
};

/// For trimmed text. With a known decimal mark, the other mark may group thousands.
std::optional<Number> parse_number(std::string_view text, char decimal);

/// The same, or a number before a word, such as `72 kg`.
std::optional<Number> parse_quantity(std::string_view text, char decimal);

bool is_word(std::string_view unit);

/// As C would read it.
std::optional<double> plain_number(std::string_view text);

}  // namespace logis::host
