#include "host/posterior/group_notices.hpp"

#include "host/base/messages.hpp"

namespace logis::host {
namespace {

/// Whether a column has one value in each level.
bool follows_from_level(const kernels::FetchedRows& design, size_t level_column, size_t levels, size_t column) {
  std::vector<double> values(levels, NAN);
  for (size_t r = 0; r < design.observations.size(); ++r) {
    const double* row = &design.features[r * design.width];
    const double earlier = std::exchange(values[static_cast<size_t>(row[level_column])], row[column]);
    if (!std::isnan(earlier) && earlier != row[column]) return false;
  }
  return true;
}

}  // namespace

void add_grouping_notices(const kernels::FetchedRows& design, const Encoding& encoding, std::vector<Notice>& notices) {
  constexpr NoticeCode kCode = NoticeCode::scale_from_prior;
  const DesignColumns columns(encoding);
  const bool has_single_trials =
      std::ranges::all_of(design.observations, [](const kernels::Observation& row) { return row.total_trials() <= 1; });
  for (size_t g = 0; g < encoding.groupings.size(); ++g) {
    const Grouping& grouping = encoding.groupings[g];
    if (grouping.category) continue;
    const std::string name = quote(grouping.name());
    const auto follows = [&](size_t column) {
      return follows_from_level(design, columns.level(g), grouping.levels.size(), column);
    };
    if (has_single_trials && grouping.levels.size() == design.observations.size()) {
      notices.push_back(notice(kCode, "each level of {} has one outcome, so the prior decides its sd", name));
      continue;
    }
    for (size_t other = 0; other < g; ++other) {
      if (encoding.groupings[other].levels.size() == grouping.levels.size() && follows(columns.level(other)))
        notices.push_back(notice(kCode, "{} and {} split the rows alike, so only the prior tells their effects apart",
                                 quote(encoding.groupings[other].name()), name));
    }
    for (size_t j = columns.first_effect[g]; const std::string& effect : encoding.effect_names(grouping)) {
      if (effect != kInterceptName && follows(j))
        notices.push_back(
            notice(kCode, "{} is constant within each level of {}, so the prior decides much of its varying slope",
                   quote(effect), name));
      ++j;
    }
  }
}

}  // namespace logis::host
