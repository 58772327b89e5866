// What a column's cells could be. Its reading follows from these counts alone, and those of parts merge.
#pragma once

#include <array>
#include <cmath>

#include "host/table/table.hpp"

namespace logis::host {

/// Some cells of one kind, and the first of them.
struct CellGroup {
  size_t count = 0;
  size_t row = 0;  ///< From 1.
  std::string text{};

  void merge(const CellGroup& other);
};

struct CellCounts {
  enum Kind : std::uint8_t {
    // Those that a reading makes no sense of.
    not_point_number,
    not_comma_number,
    not_number,
    not_boolean,
    not_day_first,
    not_month_first,
    not_year_first,
    not_date,
    // Those that readings disagree on.
    doubtful_point,
    doubtful_comma,
    doubtful_date,
    doubtful_century,
    // Others.
    unmarked_number,
    worded_number,  ///< Such as `72 kg`.
    short_year,
    value_marker,  ///< Missing, unless the column is a category.
    blank,
    spelt_na,
    kinds,
  };

  ColumnType stored = ColumnType::number;
  bool mixed = false;  ///< Parts store it in ways that only its text can reconcile.
  bool is_category = false;
  bool is_duration = false;
  char decimal = 0;  ///< Of numbers that a reader took from text.
  size_t filled = 0;
  /// Of text; of numbers too if asked for and they are all whole, else zero. Once merged, an estimate above 4096.
  size_t distinct = 0;
  std::vector<std::uint64_t> smallest_hashes{};  ///< Of those values.
  bool varies = false;
  bool has_fraction = false;
  double first_number = NAN;
  std::array<CellGroup, kinds> groups{};
  std::map<std::string, CellGroup> units{};  ///< Of the numbers in text, other than zero.

  const CellGroup& operator[](Kind kind) const { return groups.at(kind); }

  /// Both must be `mergeable` for `distinct` to mean anything.
  void merge(const CellCounts& later);
};

CellCounts count_cells(const Column& column, const Spelling& spelling, size_t first_row,
                       bool count_whole_numbers = false, bool mergeable = false);

}  // namespace logis::host
