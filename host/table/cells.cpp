#include "host/table/cells.hpp"

#include <utf8proc.h>

#include <array>
#include <cmath>

#include "host/base/messages.hpp"
#include "host/table/dates.hpp"
#include "host/table/scanning.hpp"

namespace logis {

std::string_view trim(std::string_view cell) {
  while (host::skip(cell, {" ", "\t", "\r", "\n", "\u00a0"})) continue;
  while (!host::take_suffix(cell, {" ", "\t", "\r", "\n", "\u00a0"}).empty()) continue;
  return cell;
}

std::string folded(std::string_view text) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped, options);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  return length < 0 ? std::string(text)
                    : std::string(reinterpret_cast<const char*>(mapped), static_cast<size_t>(length));
}

namespace host {
namespace {

constexpr std::array<std::string_view, 5> kMarkers{"na", "n/a", "nan", "null", "?"};
constexpr std::array<std::string_view, 6> kMarkersAmongValues{"#n/a", "\\n", "<na>", ".", "-", "none"};
constexpr size_t kLongestMarker = 4;

bool is_among(std::span<const std::string_view> markers, std::string_view cell) {
  return cell.size() <= kLongestMarker && std::ranges::count(markers, lower_case(cell)) > 0;
}

}  // namespace

bool MissingCells::in_text(std::string_view cell) const {
  if (origin_ == Origin::text && cell.empty()) return true;
  if (spelling_.missing_markers) return std::ranges::count(*spelling_.missing_markers, cell) > 0;
  return origin_ == Origin::text && is_among(kMarkers, cell);
}

bool MissingCells::among_values(std::string_view cell) const {
  return in_text(cell) ||
         (origin_ == Origin::text && !spelling_.missing_markers && is_among(kMarkersAmongValues, cell));
}

std::optional<std::vector<double>> without_markers(std::span<const double> values, const Spelling& spelling) {
  std::optional<std::vector<double>> cleared;
  for (const std::string& marker : spelling.missing_markers.value_or(std::vector<std::string>())) {
    const double number = parse_cell(marker, spelling.decimal).value_or(NAN);
    if (std::isnan(number)) continue;
    if (!cleared) cleared.emplace(values.begin(), values.end());
    std::ranges::replace(*cleared, number, NAN);
  }
  return cleared;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string lower = lower_case(text.substr(0, 6));
  if (lower != "true" && lower != "false") return {};
  return lower == "true";
}

std::string spell(double value, ColumnType type) {
  if (type == ColumnType::boolean) return value != 0 ? "true" : "false";
  if (type == ColumnType::date && std::fabs(value) < kMostDays) return spell_date(value);
  return value == std::floor(value) && std::fabs(value) < 0x1p63 ? fmt::format("{:.0f}", value + 0.0)
                                                                 : fmt::format("{}", value);
}

std::string folded_level(std::string_view text) {
  if (text.size() > 3 && text.ends_with('.') && !is_digit(text[text.size() - 2])) text.remove_suffix(1);
  return folded(text);
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), nullptr, 0, {}) >=
         0;
}

std::string_view without_zero_fraction(std::string_view text) {
  const size_t point = text.find_first_not_of("0123456789", text.starts_with('-') ? 1 : 0);
  const bool has_one = point != std::string_view::npos && point > 0 && point + 1 < text.size() && text[point] == '.' &&
                       text.find_first_not_of('0', point + 1) == std::string_view::npos;
  return has_one ? text.substr(0, point) : text;
}

}  // namespace host
}  // namespace logis
