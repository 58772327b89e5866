// The levels of a grouping: one for each combination of its columns' cells that occurs. They are never merged.
#pragma once

#include "host/design/encoding.hpp"

namespace logis::host {

inline constexpr size_t kMaxLevels = 5'000'000;

/// A whole number, or a boolean, has one spelling however it was stored.
std::string_view level_label(std::string_view cell);

/// The labels that some rows have. Two may be spelt alike, and are then one level.
struct GroupLabels {
  std::vector<std::string> labels;
  std::vector<bool> has_blank;
  std::vector<std::int32_t> of_row;
};

/// The columns are text, and their missing cells have no level.
GroupLabels label_rows(std::span<const Column> columns);

/// Whole numbers first, by size; then in byte order.
bool comes_before(std::string_view a, std::string_view b);

/// Adds to levels that are in that order.
void merge_levels(std::vector<std::string>& levels, std::vector<std::string> more);

/// Each row's level. A level that the fit did not see follows the fit's own, in the order of `new_labels`.
struct GroupIndex {
  std::vector<std::uint32_t> of_row;
  std::vector<std::string> new_labels{};
};

/// A blank cell makes its row a level of its own, unless the fit had such a level.
GroupIndex find_levels(const Grouping& grouping, const GroupLabels& found, bool are_all_new, size_t first_row);

/// Whether a grouping is one of these, or nested in one. Each names columns, with colons between.
bool is_within(const Grouping& grouping, std::span<const std::string> names);

}  // namespace logis::host
