#include "cli/tables/names.hpp"

#include <algorithm>

namespace logis::cli {

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> pieces;
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find(',', start);
    pieces.emplace_back(trim(text.substr(start, end - start)));
  }
  return pieces;
}

void rejoin_names(std::vector<std::string>& pieces, const std::vector<std::string>& names) {
  const auto is_name = [&](const std::string& piece) { return std::ranges::count(names, piece) > 0; };
  for (const std::string& name : names) {
    if (pieces.empty() || name.find(',') == std::string::npos) continue;
    for (const std::vector<std::string>& own : {split_list("`" + name + "`"), split_list(name)}) {
      const auto found = std::search(pieces.begin(), pieces.end(), own.begin(), own.end());
      if (found == pieces.end() || std::ranges::all_of(own, is_name)) continue;
      *found = name;
      pieces.erase(found + 1, found + std::ssize(own));
    }
  }
  for (std::string& piece : pieces) {
    if (piece.size() > 2 && piece.front() == '`' && piece.back() == '`' && !is_name(piece))
      piece = piece.substr(1, piece.size() - 2);
  }
}

void resolve_names(TableOptions& options, const Reader& reader, Terminal& terminal) {
  for (std::vector<std::string>* list : {&options.features, &options.drop, &options.categorical})
    rejoin_names(*list, reader.names);
  std::map<std::string, std::string> references;
  for (const auto& [column, level] : options.references) {
    const std::string both = std::string(column).append("=").append(level);
    size_t equals = both.rfind('=');
    while (equals > column.size() && std::ranges::count(reader.names, both.substr(0, equals)) == 0)
      equals = both.rfind('=', equals - 1);
    references[both.substr(0, equals)] = both.substr(equals + 1);
  }
  options.references = references;
  for (const std::string& name : options.features.empty() ? reader.row_names : std::vector<std::string>()) {
    if (std::ranges::count(options.categorical, name) > 0) continue;
    if (options.formula.empty() && name != options.target)
      terminal.notice("left out as the frame's index: " + quote(name));
    options.drop.push_back(name);
  }
}

}  // namespace logis::cli
