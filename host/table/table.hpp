// Checking and cutting the caller's tables.
#pragma once

#include <span>
#include <unordered_map>

#include "logis/table.hpp"

namespace logis::host {

/// Turns an index into the rows in hand into the number that the user knows the row by.
struct RowNumbers {
  size_t first = 0;
  std::span<const size_t> kept{};  ///< The original indices, if rows were dropped.

  size_t operator()(size_t index) const { return first + (kept.empty() ? index : kept[index]) + 1; }
};

/// Finds columns by name in constant time.
class ColumnIndex {
 public:
  /// One of `wanted` that is absent is also found under a name that differs only in letter case.
  explicit ColumnIndex(std::vector<std::string> names, const std::vector<std::string>& wanted = {});

  bool contains(const std::string& name) const { return index_.contains(name); }
  bool has_one(const std::string& name) const;

  /// Throws like `find_column`, with `context` before the message.
  size_t operator()(const std::string& name, std::string_view context = {}) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> index_;
};

/// Throws at an infinity.
void require_finite(std::span<const double> values, const std::string& name, RowNumbers numbers);

/// Gives the cells that stand for missing ones no level. With `keeps_na`, NA is a level.
void clear_missing_levels(Column& column, const Spelling& spelling, bool keeps_na);

/// Throws unless the columns have the table's length and valid codes.
void require_shape(const Table& table);

const Column& require_read(const Column& column);

/// These ascending rows, with only the levels that they use.
Column take_cells(const Column& column, std::span<const size_t> rows);

std::vector<std::string> names_of(const Table& table);

/// Gives a function that finds a column by name. The table may be const.
template <class AnyTable>
auto columns_of(AnyTable& table) {
  return [&table, index = ColumnIndex(names_of(table)) ](const std::string& name) -> auto& {
    auto& column = table.columns[index(name)];
    require_read(column);
    return column;
  };
}

/// For work that is shared out by column.
inline int threads_for(const Table& table, int threads) {
  constexpr size_t kLeastRowsToShare = 10'000;
  return table.rows > kLeastRowsToShare ? threads : 1;
}

}  // namespace logis::host
