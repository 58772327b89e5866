// What the options ask of each column, from the names alone.
#pragma once

#include <set>

#include "host/design/formula.hpp"
#include "host/table/table.hpp"

namespace logis::host {

struct Roles {
  Outcome outcome;  ///< Without its labels.
  Formula formula;  ///< Also when the options give none.
  std::set<std::string> categorical;
  std::vector<std::string> row_names;  ///< Left out.
};

Roles assign_roles(const TableOptions& options, const std::vector<std::string>& names);

}  // namespace logis::host
