// From cells to typed columns: the first pass over a table, and what is decided from it.
#pragma once

#include "host/design/table_source.hpp"
#include "host/design/terms.hpp"

namespace logis::host {

struct TypedColumns {
  Roles roles;  ///< With the outcome's labels.
  std::vector<Candidate> candidates;
  RowFilter filter{};
  size_t rows = 0;  ///< Before any is dropped.
  Spelling spelling{};
};

TypedColumns type_columns(TableSource& table, const TableOptions& options, bool intercept);

}  // namespace logis::host
