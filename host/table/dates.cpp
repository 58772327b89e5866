#include "host/table/dates.hpp"

#include <charconv>
#include <chrono>
#include <cmath>

#include "host/base/messages.hpp"
#include "host/table/numbers.hpp"
#include "host/table/scanning.hpp"

namespace logis::host {
namespace {

constexpr int kUsualFirstYear = 1969;
constexpr size_t kShortestDate = 6;
constexpr size_t kLongestDate = 48;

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
  if (!skip(text, {"t", ", ", " "})) return {};
  int hour = to_int(take_digits(text));
  const int minute = skip(text, {":"}) ? to_int(take_digits(text)) : -1;
  double second = 0;
  if (skip(text, {":"})) {
    const size_t length = std::min(text.find_first_not_of("0123456789."), text.size());
    second = plain_number(text.substr(0, length)).value_or(-1);
    text.remove_prefix(length);
  }
  if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || second < 0 || second > 61) return {};
  text = trim(text);
  const bool afternoon = skip(text, {"pm"});
  if (afternoon || skip(text, {"am"})) hour = hour % 12 + (afternoon ? 12 : 0);
  double zone_minutes = 0;
  const int sign = text.starts_with('-') ? -1 : 1;
  if (skip(text, {"+", "-"})) {
    std::string digits(take_digits(text));
    if (skip(text, {":"})) digits += take_digits(text);
    if (digits.size() != 2 && digits.size() != 4) return {};
    zone_minutes = sign * (60 * to_int(digits.substr(0, 2)) + std::max(to_int(digits.substr(2)), 0));
  }
  skip(text, {"z", "utc"});
  if (!text.empty()) return {};
  return (3600.0 * hour + 60 * (minute - zone_minutes) + second) / 86400;
}

}  // namespace

std::optional<DateFields> DateFields::of(std::string_view text) {
  if (text.size() < kShortestDate || text.size() > kLongestDate) return {};
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  DateFields date;
  std::array<std::string_view, 2> separators;
  for (size_t i = 0; i < 3; ++i) {
    date.values_[i] = i < 2 && (i == 0 || date.digits_[0] > 0) ? take_month_name(rest) : 0;
    if (date.values_[i] == 0) {
      const std::string_view digits = take_digits(rest);
      if (digits.empty() || digits.size() > 4) return {};
      date.values_[i] = to_int(digits);
      date.digits_[i] = digits.size();
    }
    if (i < 2) separators[i] = take_prefix(rest, {", ", ". ", "-", "/", ".", " "});
  }
  const std::optional<double> time = parse_time(rest);
  if (!time) return {};
  date.time_ = *time;
  if (date.names_month()) return date;
  if (separators[0].empty()) return {};
  const bool is_version_number =
      separators[0][0] == '.' && date.digits_[2] == 2 && date.digits_[0] + date.digits_[1] < 4;
  if (separators[0] != separators[1] || separators[0] == " " || separators[0] == ", " || is_version_number) return {};
  return date;
}

std::array<size_t, 3> DateFields::places(DateOrder order) const {
  if (digits_[0] == 4 || (order == DateOrder::year_first && digits_[0] == 2 && digits_[2] < 4)) return {0, 1, 2};
  if (digits_[0] == 0 || (order == DateOrder::month_first && digits_[1] > 0)) return {2, 0, 1};
  return {2, 1, 0};
}

std::optional<int> DateFields::short_year(DateOrder order) const {
  const size_t year = places(order)[0];
  return digits_[year] == 2 ? std::optional(values_[year]) : std::nullopt;
}

std::optional<double> DateFields::days(DateOrder order, int first_year) const {
  const auto [year, month, day] = places(order);
  // Years that come first are written as ISO's are, with two digits for each field.
  if (order == DateOrder::year_first && !names_month() && digits_[0] != 4 && digits_ != std::array<size_t, 3>{2, 2, 2})
    return {};
  if (digits_[year] % 2 != 0 || digits_[month] > 2 || digits_[day] > 2) return {};
  const int first = first_year == 0 ? kUsualFirstYear : first_year;
  const int number = digits_[year] == 4 ? values_[year] : first + (values_[year] + 100 - first % 100) % 100;
  const std::chrono::year_month_day date = std::chrono::year(number) / values_[month] / values_[day];
  if (!date.ok()) return {};
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) + time_;
}

std::string spell_date(double days) {
  const std::chrono::sys_time<std::chrono::milliseconds> moment(
      std::chrono::milliseconds(std::llround(days * 86400e3)));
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

}  // namespace logis::host
