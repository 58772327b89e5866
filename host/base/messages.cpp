#include "host/base/messages.hpp"

#include <algorithm>
#include <numeric>

#include "logis/table.hpp"

namespace logis {
namespace {

constexpr size_t kLongestQuote = 80;
constexpr size_t kLongestWholeList = 12;
constexpr size_t kShownOfLongList = 10;

/// The bytes of a character that a terminal would act on: a C0 or C1 control, or one that reorders text.
size_t control_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) <= 0x9f) return 2;
  const bool reorders = (byte(1) == 0x80 && byte(2) >= 0xaa && byte(2) <= 0xae) ||
                        (byte(1) == 0x81 && byte(2) >= 0xa6 && byte(2) <= 0xa9);
  return byte(0) == 0xe2 && reorders ? 3 : 0;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (a[i] == b[j] ? 0 : 1)});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t control = control_length(text);
    for (size_t i = 0; i < control; ++i) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[i]));
    if (control == 0) out += text.front();
    text.remove_prefix(std::max<size_t>(control, 1));
  }
  return out;
}

std::string quote(std::string_view text) {
  size_t length = std::min(text.size(), kLongestQuote);
  while (length > 0 && length < text.size() && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80) --length;
  return "'" + printable(text.substr(0, length)) + (length < text.size() ? "...'" : "'");
}

namespace host {

std::string quote_list(const std::vector<std::string>& names) {
  const size_t shown = names.size() > kLongestWholeList ? kShownOfLongList : names.size();
  std::string list;
  for (size_t i = 0; i < shown; ++i) list += (i == 0 ? "" : i + 1 == names.size() ? " and " : ", ") + quote(names[i]);
  return shown < names.size() ? fmt::format("{} and {} more", list, names.size() - shown) : list;
}

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string hint(const std::vector<std::string>& names, std::string_view misspelt) {
  const std::string wanted = lower_case(misspelt.substr(0, kLongestQuote));
  const std::string* nearest = nullptr;
  size_t least = std::min(wanted.size(), wanted.size() / 3 + 2);
  for (const std::string& name : names) {
    const size_t distance = edit_distance(wanted, lower_case(std::string_view(name).substr(0, kLongestQuote)));
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return "; did you mean " + quote(*nearest) + "?";
  return names.empty() ? "" : "; the choices are " + quote_list(names);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace host
}  // namespace logis
