#include "host/posterior/row_groups.hpp"

#include <algorithm>

#include "host/base/messages.hpp"

namespace logis::host {

RowGroups group_rows(const Design& design, std::span<const std::string> columns) {
  RowGroups groups{{{}}, std::vector<std::int32_t>(design.row_count())};
  for (const std::string& name : columns) {
    const Column text = design.labels(name);
    std::unordered_map<size_t, std::int32_t> finer;
    std::vector<std::vector<std::string>> labels;
    for (size_t r = 0; r < groups.of_row.size(); ++r) {
      const auto group = static_cast<size_t>(groups.of_row[r]);
      const auto code = static_cast<size_t>(std::max(text.codes[r] + 1, 0));
      const auto [entry, is_new] = finer.try_emplace(group * (text.levels.size() + 1) + code, labels.size());
      if (is_new) labels.emplace_back(groups.labels[group]).emplace_back(code == 0 ? "" : trim(text.levels[code - 1]));
      groups.of_row[r] = entry->second;
    }
    groups.labels = std::move(labels);
  }
  return groups;
}

std::vector<double> exposure_of(Design& design, const std::string& named, const Outcome& outcome) {
  std::vector<std::string> names;
  for (const std::string& name : {outcome.trials, outcome.weights}) {
    if (name.empty() || name == named) continue;
    if (named.empty() && design.has(name)) {
      names.push_back(name);
    } else if (named.empty()) {
      design.tell(
          notice(NoticeCode::weights_not_used, "did not count by the fit's {}, which the data lack", quote(name)));
    } else if (design.has(name)) {
      design.tell(notice(NoticeCode::weights_not_used, "counted by {} alone, and not also by the fit's {}",
                         quote(named), quote(name)));
    }
  }
  if (!named.empty()) names = {named};
  std::vector<double> exposure(design.row_count(), 1);
  for (const std::string& name : names) {
    const std::span<const double> values = design.numbers(name);
    design.exclude([&](size_t r) { return std::isnan(values[r]); },
                   quote(name) + ", by which the rows count, is missing");
    std::ranges::transform(exposure, values, exposure.begin(), std::multiplies());
  }
  return exposure;
}

void add_needs(std::vector<ColumnNeed>& needs, const std::vector<std::string>& names, std::span<const std::string> by,
               const std::string& exposure) {
  for (const std::string& name : by) needs[find_column(names, name)] = ColumnNeed::text;
  if (exposure.empty()) return;
  ColumnNeed& need = needs[find_column(names, exposure)];
  need = std::max(need, ColumnNeed::values);
}

}  // namespace logis::host
