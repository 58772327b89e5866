// Missing cells, booleans, and the text of values.
#pragma once

#include <optional>
#include <span>

#include "logis/table.hpp"

namespace logis::host {

/// Which trimmed cells of a column stand for missing ones. It borrows the spelling.
class MissingCells {
 public:
  explicit MissingCells(const Spelling& spelling, Origin origin = Origin::text)
      : spelling_(spelling), origin_(origin) {}

  bool in_text(std::string_view cell) const;

  /// Also those, such as None and -, that could be levels of a category.
  bool among_values(std::string_view cell) const;

 private:
  const Spelling& spelling_;
  Origin origin_;
};

/// The values, with NaN for those that the spelling names as markers; nothing if it names no number.
std::optional<std::vector<double>> without_markers(std::span<const double> values, const Spelling& spelling);

std::optional<bool> parse_boolean(std::string_view text);

/// The text of a value of a column that is not text.
std::string spell(double value, ColumnType type);

/// `folded`, and without a full stop after a word.
std::string folded_level(std::string_view text);

bool is_utf8(std::string_view text);

/// "2.0" as "2"; other text as it is.
std::string_view without_zero_fraction(std::string_view text);

}  // namespace logis::host
