// One reading a column. It follows from all of the column's own cells, and a model keeps it for prediction.
#pragma once

#include "host/table/cell_counts.hpp"

namespace logis::host {

/// How a column's values are written. What is left unknown follows from the cells in hand.
struct Notation {
  char decimal = 0;
  std::optional<std::string> unit{};  ///< Empty for bare numbers.
  bool is_whole = false;              ///< No cell had a fraction.
  bool has_groups = false;            ///< Some cell was like 8,500, with a mark only between thousands.
  DateOrder date_order = DateOrder::unknown;
  int first_year = 0;
  bool has_full_years = false;  ///< No cell had a two-digit year.
};

inline constexpr int kLatestFirstYear = 9900;

struct Reading {
  ColumnType type = ColumnType::number;  ///< `text` stands for categories.
  Notation notation{};
};

[[noreturn]] void refuse_repeated_header(size_t row);

/// A column that is over half numbers or dates is of that type, and `settle_notation` refuses the rest of its cells.
ColumnType infer_type(const CellCounts& counts);

/// Completes `known.notation`, or throws at a cell that does not fit it or has two readings. The cells must have been
/// counted with this spelling.
Notation settle_notation(const CellCounts& counts, const std::string& name, const Reading& known,
                         const Spelling& spelling);

/// The values of a text column whose every cell fits the reading.
std::vector<double> read_text(const Column& column, const Reading& reading, const Spelling& spelling);

/// Turns a column of values into one that prediction takes for them, under this notation.
Column as_written(Column values, const Notation& notation);

/// The values of any column under a model's reading, which what the spelling gives overrules. Nothing, if they are
/// the column's own numbers.
std::optional<std::vector<double>> read_as_fitted(const Column& column, const Reading& fitted, Spelling spelling,
                                                  size_t first_row);

}  // namespace logis::host
