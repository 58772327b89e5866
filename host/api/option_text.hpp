// The one reading of an option's text, for the command line, C and Python.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>

#include "host/base/messages.hpp"
#include "logis/options.hpp"

namespace logis::host {

class OptionText {
 public:
  OptionText(std::string name, std::string_view text) : name_(std::move(name)), text_(text) {}

  std::string text() const { return std::string(text_); }

  template <class Number>
  Number number() const {
    const std::string_view digits = trim(text_);
    Number value{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size())
      needs(std::is_integral_v<Number> ? "a whole number, not negative" : "a number");
    return value;
  }

  size_t choice(const std::vector<std::string>& words) const {
    const auto found = std::ranges::find(words, text_);
    if (found == words.end()) needs("one of " + quote_list(words));
    return static_cast<size_t>(found - words.begin());
  }

  size_t bytes() const {
    const size_t digits = std::min(text_.find_first_not_of("0123456789."), text_.size());
    const std::string unit = lower_case(trim(text_.substr(digits)));
    const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
    const std::string suffix = unit.empty() ? "" : unit.substr(1);
    const bool known =
        digits > 0 && power != std::string_view::npos && (suffix.empty() || suffix == "b" || suffix == "ib");
    const double size = known ? part(0, digits).number<double>() * std::pow(suffix == "b" ? 1000 : 1024, power) : 0;
    if (!(size >= 1 && size < kMostBytes)) needs("a size such as 512MiB or 2GB");
    return static_cast<size_t>(size);
  }

  std::pair<std::string, std::string> assignment(std::string_view shape = "COLUMN=LEVEL") const {
    const size_t equals = text_.find('=');
    if (equals == std::string_view::npos) needs(shape);
    return {part(0, equals).text(), part(equals + 1).text()};
  }

  CoefficientPrior coefficient_prior() const {
    const size_t equals = text_.rfind('=');
    const size_t comma = text_.find(',', equals);
    if (comma == std::string_view::npos) needs("NAME=LOCATION,SCALE");
    return {part(0, equals).text(), part(equals + 1, comma - equals - 1).number<double>(),
            part(comma + 1).number<double>()};
  }

 private:
  static constexpr double kMostBytes = 1e18;

  OptionText part(size_t first, size_t count = std::string_view::npos) const {
    return {name_, text_.substr(first, count)};
  }
  [[noreturn]] void needs(std::string_view what) const {
    refuse("{} needs {}, not {}", option(name_), what, quote(text_));
  }

  std::string name_;
  std::string_view text_;
};

}  // namespace logis::host
