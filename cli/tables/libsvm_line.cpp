#include "cli/tables/libsvm_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "cli/terminal.hpp"

namespace logis::cli {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t'; }

std::string_view take_word(std::string_view& text) {
  const auto* start = std::ranges::find_if_not(text, is_space);
  const auto* end = std::find_if(start, text.end(), is_space);
  text = {end, text.end()};
  return {start, end};
}

}  // namespace

bool take_libsvm_line(std::string_view& text, size_t line_number, LibsvmLine& line) {
  const auto length =
      static_cast<size_t>(std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin());
  std::string_view rest = text.substr(0, length);
  text.remove_prefix(std::min(length + (text.substr(length).starts_with("\r\n") ? 2 : 1), text.size()));
  rest = rest.substr(0, rest.find('#'));
  line.label = {};
  line.features.clear();
  for (std::string_view word = take_word(rest); !word.empty(); word = take_word(rest)) {
    const size_t colon = word.find(':');
    if (colon == std::string_view::npos && line.label.empty() && line.features.empty()) {
      line.label = word;
      continue;
    }
    if (word.starts_with("qid:")) continue;
    std::uint32_t index = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), index);
    const bool well_formed =
        error == std::errc() && static_cast<size_t>(end - word.data()) == colon && colon + 1 < word.size();
    const std::optional<double> value = well_formed ? parse_cell(word.substr(colon + 1), 0) : std::nullopt;
    if (!value)
      refuse(fmt::format("line {} has {} where there should be index:value, as in 3:0.5", line_number, quote(word)));
    line.features.emplace_back(index, *value);
  }
  const auto index = &std::pair<std::uint32_t, double>::first;
  if (!std::ranges::is_sorted(line.features, {}, index)) std::ranges::sort(line.features, {}, index);
  const auto twice = std::ranges::adjacent_find(line.features, {}, index);
  if (twice != line.features.end()) refuse(fmt::format("line {} gives feature {} twice", line_number, twice->first));
  return !line.label.empty() || !line.features.empty();
}

bool looks_like_libsvm(std::string_view head) {
  LibsvmLine line;
  try {
    for (int tries = 0; tries < 20 && !head.empty(); ++tries) {
      if (!take_libsvm_line(head, 1, line)) continue;
      if (!parse_cell(line.label, 0)) return false;
      if (!line.features.empty()) return true;
    }
  } catch (const Error&) {
    return false;
  }
  return false;
}

}  // namespace logis::cli
