// A column's type follows from all of its cells.
#pragma once

#include <cmath>
#include <span>

#include "host/table/table.hpp"

namespace logis::host {

/// The cells that one reading of a column cannot make sense of.
struct Misfits {
  size_t count = 0;
  size_t row = 0;  ///< Of the first, from 1.
  std::string text{};

  void add(size_t cells, size_t first_row, std::string_view cell);
};

/// How many of a column's cells fit each type. The counts of parts merge into those of the whole.
struct CellCounts {
  ColumnType stored = ColumnType::number;
  Spelling spelling{};  ///< The table's.
  bool mixed = false;   ///< Some parts store it as text, and some do not.
  bool is_category = false;
  size_t filled = 0;
  /// Of text; of numbers too if asked for and they are all whole, else zero. Once merged, an estimate above 4096.
  size_t distinct = 0;
  std::vector<std::uint64_t> smallest_hashes{};  ///< Of those values.
  bool varies = false;
  double first_number = NAN;

  Misfits as_point_numbers{}, as_comma_numbers{}, as_booleans{}, as_day_first{}, as_month_first{};
  Misfits ambiguous_numbers{};  ///< Those that the two decimal marks read differently.
  Misfits ambiguous_dates{};
  bool has_comma = false;

  /// Both must be `mergeable` for `distinct` to mean anything.
  void merge(const CellCounts& later);
};

CellCounts count_cells(const Column& column, const Spelling& spelling, size_t first_row,
                       bool count_whole_numbers = false, bool mergeable = false);

struct Reading {
  ColumnType type = ColumnType::number;  ///< `text` stands for categories.
  Spelling spelling{};
};

/// Throws at stray text, and where the spelling is ambiguous.
Reading infer_reading(const CellCounts& counts, const std::string& name);

/// The spelling in which the column is of this type, or an error that shows a cell that is not.
Spelling require_reading(const CellCounts& counts, const std::string& name, ColumnType type);

/// The values of a text column whose every cell fits the reading.
std::vector<double> read_text(const Column& column, const Reading& reading);

}  // namespace logis::host
