// What the first lines of a CSV file say of its separator and its header.
#pragma once

#include <arrow/csv/options.h>

#include "cli/tables/reader.hpp"

namespace logis::cli {

struct CsvLayout {
  char delimiter = ',';
  bool is_aligned = false;  ///< Runs of spaces separate the cells.
  std::vector<std::string> names{};
  size_t title_lines = 0;  ///< Those above the header that are not blank.
  size_t data_start = 0;   ///< In bytes.
  double bytes_per_row = 1;
  bool ends_with_separator = false;  ///< So the last column, which has no name, must stay empty.
};

CsvLayout find_layout(std::string_view head, const ReadOptions& options);

arrow::csv::ParseOptions parse_options(char delimiter);

/// Rewrites spaces as the parser needs them, and keeps the length.
void settle_spaces(std::string& text, const CsvLayout& layout);

}  // namespace logis::cli
