// Flags name columns before the file's names are known.
#pragma once

#include "cli/tables/reader.hpp"

namespace logis::cli {

/// A flag's list is split at every comma. This joins the pieces of names that have commas, and drops back-quotes.
void rejoin_names(std::vector<std::string>& pieces, const std::vector<std::string>& names);

/// Does that for every option, and leaves out the file's index.
void resolve_names(TableOptions& options, const Reader& reader, Terminal& terminal);

std::vector<std::string> split_list(std::string_view text);

}  // namespace logis::cli
