// The levels of a category: choosing them in a fit, and matching cells to them.
#pragma once

#include <span>

#include "host/design/encoding.hpp"
#include "logis/notice.hpp"

namespace logis::host {

/// The rows of each trimmed spelling, by their trials and weights. Missing cells are under the empty one.
using LevelCounts = std::map<std::string, double>;

LevelCounts count_levels(const Column& column, std::span<const double> frequencies);

void choose_levels(Variable& variable, LevelCounts counts, const TableOptions& options, std::vector<Notice>& notices);

inline constexpr std::int32_t kMissingCell = -1;
inline constexpr std::int32_t kUnseenLevel = -2;

/// Each row's index into the variable's levels, or one of the two above.
std::vector<std::int32_t> match_levels(const Column& column, const Variable& variable);

}  // namespace logis::host
