// Dates as people write them.
#pragma once

#include <array>
#include <optional>

#include "logis/table.hpp"

namespace logis::host {

/// Three fields and perhaps a time, before it is known which field is which.
class DateFields {
 public:
  static std::optional<DateFields> of(std::string_view text);

  /// Since 1970, if the calendar has such a day. A four-digit year first, or a month's name, overrules the order.
  std::optional<double> days(DateOrder order, int first_year = 0) const;

  /// The year, if it has only two digits.
  std::optional<int> short_year(DateOrder order) const;

  bool names_month() const { return digits_[0] == 0 || digits_[1] == 0; }

 private:
  /// Of the year, the month and the day.
  std::array<size_t, 3> places(DateOrder order) const;

  std::array<int, 3> values_{};
  std::array<size_t, 3> digits_{};  ///< Zero for a month's name.
  double time_ = 0;
};

/// Spreadsheets put two-digit years from 30 in the 1900s, and POSIX those from 69.
inline bool is_century_doubtful(int short_year) { return short_year >= 30 && short_year < 69; }

inline constexpr double kMostDays = 3e6;  // past the year 9999
std::string spell_date(double days);

}  // namespace logis::host
