#include "host/design/groupings.hpp"

#include <algorithm>
#include <unordered_map>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"

namespace logis::host {
namespace {

/// So that the labels of two combinations never coincide.
std::string with_colons_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == ':' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

size_t digits_of(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; }) ? text.size() : ~size_t{0};
}

}  // namespace

std::string_view level_label(std::string_view cell) {
  cell = trim(cell);
  return cell == "True" || cell == "TRUE"     ? "true"
         : cell == "False" || cell == "FALSE" ? "false"
                                              : without_zero_fraction(cell);
}

GroupLabels label_rows(std::span<const Column> columns) {
  GroupLabels found{{""}, {false}, std::vector<std::int32_t>(columns[0].codes.size())};
  for (const Column& column : columns) {
    GroupLabels finer{{}, {}, std::move(found.of_row)};
    std::unordered_map<std::uint64_t, std::int32_t> pairs(column.levels.size());
    for (size_t r = 0; r < column.codes.size(); ++r) {
      const auto coarse = static_cast<size_t>(finer.of_row[r]);
      const auto code = static_cast<size_t>(std::max(column.codes[r] + 1, 0));
      const auto [entry, is_new] = pairs.try_emplace(coarse * (column.levels.size() + 1) + code, finer.labels.size());
      finer.of_row[r] = entry->second;
      if (!is_new) continue;
      const std::string_view cell = code == 0 ? "" : level_label(column.levels[code - 1]);
      finer.has_blank.push_back(found.has_blank[coarse] || code == 0);
      finer.labels.push_back(columns.size() == 1 ? std::string(cell)
                                                 : found.labels[coarse] + (&column == columns.data() ? "" : ":") +
                                                       with_colons_escaped(cell));
    }
    found = std::move(finer);
  }
  return found;
}

bool comes_before(std::string_view a, std::string_view b) {
  return std::pair(digits_of(a), a) < std::pair(digits_of(b), b);
}

void merge_levels(std::vector<std::string>& levels, std::vector<std::string> more) {
  std::ranges::sort(more, comes_before);
  const auto added = levels.insert(levels.end(), std::move_iterator(more.begin()), std::move_iterator(more.end()));
  std::inplace_merge(levels.begin(), added, levels.end(), comes_before);
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
}

GroupIndex find_levels(const Grouping& grouping, const GroupLabels& found, bool are_all_new, size_t first_row) {
  constexpr std::uint32_t kOwnLevel = ~0U;
  const std::vector<std::string>& levels = grouping.levels;
  GroupIndex index{std::vector<std::uint32_t>(found.of_row.size())};
  const auto add_new = [&](std::string label) {
    index.new_labels.push_back(std::move(label));
    return static_cast<std::uint32_t>(levels.size() + index.new_labels.size() - 1);
  };
  std::vector<std::uint32_t> of_label;
  for (size_t k = 0; k < found.labels.size(); ++k) {
    const auto level = std::ranges::lower_bound(levels, found.labels[k], comes_before);
    const bool is_seen = !are_all_new && level != levels.end() && *level == found.labels[k];
    of_label.push_back(is_seen              ? static_cast<std::uint32_t>(level - levels.begin())
                       : found.has_blank[k] ? kOwnLevel
                                            : add_new(found.labels[k]));
  }
  for (size_t r = 0; r < index.of_row.size(); ++r) {
    const std::uint32_t level = of_label[static_cast<size_t>(found.of_row[r])];
    // No label starts with a space.
    index.of_row[r] = level == kOwnLevel ? add_new(fmt::format(" {}", first_row + r)) : level;
  }
  return index;
}

bool is_within(const Grouping& grouping, std::span<const std::string> names) {
  const auto has = [&](std::string_view column) { return std::ranges::count(grouping.columns, column) > 0; };
  return std::ranges::any_of(names, [&](std::string_view name) {
    while (!has(name)) {
      const size_t colon = name.find(':');
      if (colon == std::string_view::npos || !has(name.substr(0, colon))) return false;
      name.remove_prefix(colon + 1);
    }
    return true;
  });
}

}  // namespace logis::host
