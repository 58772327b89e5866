// The levels of a category: choosing them in a fit, and matching cells to them.
#pragma once

#include <span>

#include "host/design/encoding.hpp"
#include "logis/notice.hpp"

namespace logis::host {

/// Rows count by their trials and weights.
struct LevelCounts {
  std::map<std::string, double> of_level{};  ///< By trimmed spelling.
  double missing = 0;
  std::vector<std::string> declared{};  ///< The levels in the order that their source gives, if it does.

  void merge(const LevelCounts& later);
};

/// The column's missing cells must have no level.
LevelCounts count_levels(const Column& column, std::span<const double> frequencies);

void choose_levels(Variable& variable, LevelCounts counts, const TableOptions& options, std::vector<Notice>& notices);

/// The level that the user means by this text. `context` starts the message if there is none.
const std::string& find_level(const Variable& variable, const std::string& text, std::string_view context);

inline constexpr std::int32_t kMissingCell = -1;
inline constexpr std::int32_t kUnseenLevel = -2;

/// For each of a column of text's levels, its index among the variable's or one of the two above. First comes that for
/// a cell with no level. `letter_case` overrules the fit's.
std::vector<std::int32_t> match_levels(const Column& text, const Variable& variable, const Spelling& spelling,
                                       LetterCase letter_case = LetterCase::automatic);

}  // namespace logis::host
