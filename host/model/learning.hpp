// From the options, and two passes over a table, to an encoding.
#pragma once

#include "host/model/census.hpp"
#include "logis/options.hpp"

namespace logis::host {

/// The passes, wherever the table is.
struct TablePasses {
  std::vector<std::string> names;
  std::function<TableProfile(const ProfileRequest&)> profile;
  std::function<Census(const RowFilter&, const CensusRequest&)> census;
};

struct Learnt {
  Encoding encoding;
  size_t rows_dropped = 0;
  std::vector<std::string> notices;
};

Learnt learn_encoding(const TablePasses& passes, const TableOptions& options, bool intercept);

}  // namespace logis::host
