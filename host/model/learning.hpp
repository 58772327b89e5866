// From a table and the options to an encoding, and the rows to fit.
#pragma once

#include "host/model/encoding.hpp"
#include "logis/options.hpp"

namespace logis::host {

struct Learnt {
  Encoding encoding;
  size_t rows_dropped = 0;
  std::vector<size_t> kept;  ///< The original index of each row left, if any was dropped.
  std::vector<std::string> notices;
};

/// Turns the text of numeric variables into numbers, and removes the rows that cannot be used, in place.
Learnt learn_encoding(Table& table, const TableOptions& options, const FitOptions& fit);

}  // namespace logis::host
