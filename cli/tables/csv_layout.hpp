// What the first lines of a CSV file say of its separator, its header and its decimal mark.
#pragma once

#include <arrow/csv/options.h>

#include "cli/tables/reader.hpp"

namespace logis::cli {

struct CsvLayout {
  char delimiter = ',';
  char decimal = 0;
  std::vector<std::string> names{};
  size_t title_lines = 0;  ///< Those above the header that are not blank.
  size_t data_start = 0;   ///< In bytes.
  double bytes_per_row = 1;
};

CsvLayout find_layout(std::string_view head, const ReadOptions& options);

arrow::csv::ParseOptions parse_options(char delimiter);

/// The parser would take the quotes in `1, "a"` literally. This makes it `1," a"`, of the same length.
void move_quotes_before_spaces(std::string& text, char delimiter);

}  // namespace logis::cli
