// From typed columns to an encoding: the second pass over a table, and the levels, means and maps learnt from it.
#pragma once

#include "host/design/column_types.hpp"
#include "logis/notice.hpp"

namespace logis::host {

struct LearntEncoding {
  Encoding encoding;
  size_t rows = 0;
  size_t rows_dropped = 0;
  std::vector<Notice> notices{};
};

LearntEncoding learn_encoding(TableSource& table, TypedColumns typed, const TableOptions& options, bool intercept,
                              bool centres_products);

}  // namespace logis::host
