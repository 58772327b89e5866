// Which rows a fit uses, and how their text becomes numbers.
#pragma once

#include <array>

#include "host/design/encoding.hpp"

namespace logis::host {

struct RowFilter {
  Outcome outcome{};
  bool refuse_missing = false;
  std::map<std::string, Reading> conversions{};
  std::vector<std::pair<std::string, bool>> categories{};  ///< With whether NA is a level.
  std::vector<std::string> required{};                     ///< A row is dropped if one of these is missing.
};

struct DroppedRows {
  std::vector<size_t> missing{};  ///< For each required column.
  std::array<size_t, 2> zero{};   ///< Rows with no trials, and with no weight.
  size_t with_missing = 0;
  size_t total = 0;

  void merge(const DroppedRows& later);
};

/// Converts, adds a computed outcome, and drops, in place. If it drops any row, `kept` gets the original index of each
/// row left.
DroppedRows filter_rows(Table& table, const RowFilter& filter, std::vector<size_t>& kept, int threads);

}  // namespace logis::host
