#include "host/table/cells.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <memory>

#include "host/base/messages.hpp"

namespace logis {
namespace {

constexpr size_t kLongestNumber = 400;
constexpr std::string_view kNoBreakSpace = "\u00a0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    const bool found = text.starts_with(prefix);
    if (found) text.remove_prefix(prefix.size());
    return found;
  });
}

bool take_suffix(std::string_view& text, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) {
    const bool found = text.ends_with(suffix);
    if (found) text.remove_suffix(suffix.size());
    return found;
  });
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, static_cast<size_t>(std::ranges::find_if_not(text, is_digit) - text.begin()));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || error == std::errc::invalid_argument) return {};
  if (error != std::errc::result_out_of_range) return value;
  const bool tiny = text.find("e-") != std::string_view::npos || text.find("E-") != std::string_view::npos;
  return tiny ? 0 : HUGE_VAL;
}

/// A number as spreadsheets show one: with a decimal comma, grouped thousands, a currency or a percent sign.
std::optional<double> formatted_number(std::string_view text, char decimal) {
  const auto currency = {std::string_view("$"), std::string_view("€"), std::string_view("£"), std::string_view("¥")};
  const bool bracketed = text.starts_with('(') && take_suffix(text, {")"});
  bool negative = take_prefix(text, {"-", "\u2212", bracketed ? "(" : "-"});
  if (!negative) take_prefix(text, {"+"});
  if (take_prefix(text, currency)) {
    text = trim(text);
    negative = negative || take_prefix(text, {"-"});
  }
  const bool percent = take_suffix(text, {"%"});
  if (!percent) take_suffix(text, currency);
  text = trim(text);

  std::string plain(take_digits(text));
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  const std::string_view other_mark = decimal == ',' ? "." : decimal == '.' ? "," : " ";
  while (may_group && take_prefix(text, {other_mark, " ", kNoBreakSpace, "\u202f", "'", "\u2019"})) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return {};
    plain += group;
  }
  if (take_prefix(text, {decimal == ',' ? "," : "."})) plain.append(".").append(take_digits(text));
  const bool infinite = plain.empty() && host::lower_case(text).starts_with("inf");
  if (!text.empty() && text[0] != 'e' && text[0] != 'E' && !infinite) return {};
  plain += text;
  const std::optional<double> value = plain_number(percent && text.empty() ? plain + "e-2" : plain);
  if (!value || (percent && !text.empty())) return {};
  return negative ? -*value : *value;
}

int to_int(std::string_view digits) {
  int value = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

/// 1 to 12, or 0.
int take_month_name(std::string_view& text) {
  static constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                            "may",       "june",     "july",     "august",
                                                            "september", "october",  "november", "december"};
  const size_t length = std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), text.size());
  for (size_t m = 0; m < kMonths.size() && length >= 3; ++m) {
    if (!kMonths[m].starts_with(text.substr(0, length))) continue;
    text.remove_prefix(length);
    return static_cast<int>(m) + 1;
  }
  return 0;
}

/// The days in a time of day with an optional zone; zero for no text.
std::optional<double> parse_time(std::string_view text) {
  if (text.empty()) return 0;
  if (!take_prefix(text, {"t", ", ", " "})) return {};
  int hour = to_int(take_digits(text));
  const int minute = take_prefix(text, {":"}) ? to_int(take_digits(text)) : -1;
  double second = 0;
  if (take_prefix(text, {":"})) {
    const size_t length = std::min(text.find_first_not_of("0123456789."), text.size());
    second = plain_number(text.substr(0, length)).value_or(-1);
    text.remove_prefix(length);
  }
  if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || second < 0 || second > 61) return {};
  text = trim(text);
  const bool afternoon = take_prefix(text, {"pm"});
  if (afternoon || take_prefix(text, {"am"})) hour = hour % 12 + (afternoon ? 12 : 0);
  double zone_minutes = 0;
  const int sign = text.starts_with('-') ? -1 : 1;
  if (take_prefix(text, {"+", "-"})) {
    std::string digits(take_digits(text));
    if (take_prefix(text, {":"})) digits += take_digits(text);
    if (digits.size() != 2 && digits.size() != 4) return {};
    zone_minutes = sign * (60 * to_int(digits.substr(0, 2)) + std::max(to_int(digits.substr(2)), 0));
  }
  take_prefix(text, {"z", "utc"});
  if (!text.empty()) return {};
  return (3600.0 * hour + 60 * (minute - zone_minutes) + second) / 86400;
}

std::optional<double> days_of(std::string_view year, int month, int day, double time) {
  if ((year.size() != 2 && year.size() != 4) || month < 1 || month > 12 || day < 1 || day > 31) return {};
  const int number = to_int(year);
  const int century = year.size() == 4 ? 0 : number < 69 ? 2000 : 1900;  // as POSIX has it
  const std::chrono::year_month_day date = std::chrono::year(century + number) / month / day;
  if (!date.ok()) return {};
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) + time;
}

}  // namespace

std::string_view trim(std::string_view cell) {
  while (take_prefix(cell, {" ", "\t", "\r", "\n", kNoBreakSpace})) continue;
  while (take_suffix(cell, {" ", "\t", "\r", "\n", kNoBreakSpace})) continue;
  return cell;
}

std::optional<double> parse_cell(std::string_view cell, char decimal) {
  cell = trim(cell);
  if (host::is_missing(cell)) return NAN;
  const std::optional<double> value = decimal == ',' ? std::nullopt : plain_number(cell);
  return value || cell.size() > kLongestNumber ? value : formatted_number(cell, decimal);
}

bool append_cell(std::string_view cell, char decimal, std::vector<double>& numbers) {
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (decimal == ',' || error != std::errc() || end != cell.data() + cell.size()) {
    const std::optional<double> other = parse_cell(cell, decimal);
    if (!other) return false;
    value = *other;
  }
  numbers.push_back(value);
  return true;
}

namespace host {

bool is_missing(std::string_view text) {
  if (text.size() > 4) return false;
  const std::string lower = lower_case(text);
  return lower.empty() || lower == "na" || lower == "n/a" || lower == "nan" || lower == "null" || lower == "?";
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string lower = lower_case(text.substr(0, 6));
  if (lower != "true" && lower != "false") return {};
  return lower == "true";
}

DateReadings parse_date(std::string_view text) {
  if (text.size() < 6 || text.size() > 48) return {};
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  std::array<std::string_view, 3> number;
  std::array<int, 3> month{};
  std::array<char, 2> separator{};
  for (size_t i = 0; i < 3; ++i) {
    month[i] = i < 2 ? take_month_name(rest) : 0;
    number[i] = month[i] == 0 ? take_digits(rest) : "";
    if (month[i] == 0 && number[i].empty()) return {};
    if (i == 2) break;
    separator[i] = rest.empty() ? '\0' : rest.front();
    if (!take_prefix(rest, {", ", ". ", "-", "/", ".", " "})) return {};
  }
  const std::optional<double> time = parse_time(rest);
  if (!time) return {};

  const auto only = [](std::optional<double> days) { return DateReadings{days, days}; };
  const bool year_first = number[0].size() == 4;
  if (month[0] != 0) return only(days_of(number[2], month[0], to_int(number[1]), *time));
  if (month[1] != 0)
    return only(days_of(number[year_first ? 0 : 2], month[1], to_int(number[year_first ? 2 : 0]), *time));
  if (separator[0] != separator[1] || separator[0] == ' ' || separator[0] == ',') return {};
  const int first = to_int(number[0]);
  const int second = to_int(number[1]);
  if (year_first) return only(days_of(number[0], second, to_int(number[2]), *time));
  if (separator[0] != '.') return {days_of(number[2], second, first, *time), days_of(number[2], first, second, *time)};
  const bool version_number = number[2].size() == 2 && number[0].size() + number[1].size() < 4;
  return version_number ? DateReadings{} : only(days_of(number[2], second, first, *time));
}

std::string spell(double value, ColumnType type) {
  if (type == ColumnType::boolean) return value != 0 ? "true" : "false";
  if (type == ColumnType::number || !(std::fabs(value) < 1e6)) return fmt::format("{}", value + 0.0);
  const std::chrono::sys_time<std::chrono::milliseconds> moment(
      std::chrono::milliseconds(std::llround(value * 86400e3)));
  const auto day = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss time(moment - day);
  std::string text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (moment != day)
    text += fmt::format(" {:02}:{:02}:{:02}", time.hours().count(), time.minutes().count(), time.seconds().count());
  if (time.subseconds().count() != 0) text += fmt::format(".{:03}", time.subseconds().count());
  return text;
}

std::string folded(std::string_view text) {
  if (text.size() > 3 && text.ends_with('.') && !is_digit(text[text.size() - 2])) text.remove_suffix(1);
  utf8proc_uint8_t* mapped = nullptr;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped, options);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  return length < 0 ? std::string(text)
                    : std::string(reinterpret_cast<const char*>(mapped), static_cast<size_t>(length));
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
