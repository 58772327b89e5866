// What a cell's text spells.
#pragma once

#include <optional>
#include <string>

#include "logis/table.hpp"

namespace logis::host {

/// For trimmed text.
bool is_missing(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);

/// Days since 1970 under each reading of the day and the month. They are equal unless the text is ambiguous.
struct DateReadings {
  std::optional<double> day_first;
  std::optional<double> month_first;
};
DateReadings parse_date(std::string_view text);

/// The text of a value of a column that is not text.
std::string spell(double value, ColumnType type);

/// Equal for spellings that differ only in letter case, in Unicode's form, or by a full stop after a word.
std::string folded(std::string_view text);

bool is_utf8(std::string_view text);

/// "2.0" as "2"; other text as it is.
std::string_view without_zero_fraction(std::string_view text);

}  // namespace logis::host
