#include "cli/report/group_charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/report/plot.hpp"

namespace logis::cli {
namespace {

constexpr size_t kMostLevelsDrawn = 120;

std::string ranked_levels(std::vector<const GroupEffect*> levels) {
  std::ranges::stable_sort(levels, {}, &GroupEffect::mean);
  const size_t drawn = std::min(levels.size(), kMostLevelsDrawn);
  const auto rank_at = [&](size_t k) { return drawn == 1 ? 0 : k * (levels.size() - 1) / (drawn - 1); };
  Axis up{"change in log odds", 0, 0};
  for (size_t k = 0; k < drawn; ++k) {
    up.low = std::min(up.low, levels[rank_at(k)]->lower);
    up.high = std::max(up.high, levels[rank_at(k)]->upper);
  }
  const auto count = static_cast<double>(levels.size());
  const double margin = std::max(0.7, count / 50);
  Plot plot({"levels, by rank", 1 - margin, count + margin}, up, 720, 300);
  plot.line(std::array{1 - margin, count + margin}, std::array{0.0, 0.0}, kGrey, true);
  for (size_t k = 0; k < drawn; ++k) {
    const GroupEffect& level = *levels[rank_at(k)];
    const auto rank = static_cast<double>(rank_at(k) + 1);
    const char* colour = level.lower > 0 || level.upper < 0 ? kColours[0] : kGrey;
    plot.line(std::array{rank, rank}, std::array{level.lower, level.upper}, colour);
    plot.dot(rank, level.mean, colour, 2.5);
  }
  const std::string title = fmt::format("{} by {}", levels[0]->effect, levels[0]->grouping);
  return fmt::format(
      "<h3>{}</h3><p>{}The lowest is {}, and the highest {}.</p>{}", escaped(title),
      drawn < levels.size() ? fmt::format("{} of the {} levels, evenly by rank. ", drawn, levels.size()) : "",
      escaped(levels.front()->level), escaped(levels.back()->level), plot.svg(title));
}

}  // namespace

std::string groupings_section(const Model& model, double interval) {
  const std::vector<GroupEffect> all = model.group_effects(interval);
  if (all.empty()) return {};
  std::vector<std::vector<const GroupEffect*>> charts;
  for (const GroupEffect& effect : all) {
    const auto chart = std::ranges::find_if(charts, [&](const std::vector<const GroupEffect*>& levels) {
      return levels[0]->grouping == effect.grouping && levels[0]->effect == effect.effect;
    });
    (chart == charts.end() ? charts.emplace_back() : *chart).push_back(&effect);
  }
  std::string html = fmt::format(
      "<h2>Groupings</h2><p>How far each level lies from the population's coefficient, with its central {:.6g}% "
      "interval. "
      "Blue intervals leave out zero.</p>",
      100 * interval);
  for (std::vector<const GroupEffect*>& levels : charts) html += ranked_levels(std::move(levels));
  return html;
}

}  // namespace logis::cli
