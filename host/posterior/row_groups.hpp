// Which group each row of a table adds to, and for how much.
#pragma once

#include "host/design/design.hpp"

namespace logis::host {

struct RowGroups {
  std::vector<std::vector<std::string>> labels;  ///< One for each column. Two groups may be spelt alike.
  std::vector<std::int32_t> of_row;
};

/// With no columns, all the rows are one group.
RowGroups group_rows(const Design& design, std::span<const std::string> columns);

/// The named column; or else the model's trials times its weights, as far as the table has them. A row that lacks one
/// becomes unscorable.
std::vector<double> exposure_of(Design& design, const std::string& named, const Outcome& outcome);

/// Raises a model's needs to those of grouping by some columns, and of an exposure if one is named.
void add_needs(std::vector<ColumnNeed>& needs, const std::vector<std::string>& names, std::span<const std::string> by,
               const std::string& exposure);

}  // namespace logis::host
