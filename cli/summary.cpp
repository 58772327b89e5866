// logis summary.
#include "cli/commands.hpp"

namespace logis::cli {
namespace {

constexpr size_t kCellsWrittenAtOnce = size_t{1} << 20U;
constexpr size_t kMostSavedEffects = 20'000;

void save_draws(const Model& model, const Arguments& arguments, Terminal& terminal) {
  const Summary& summary = model.summary();
  std::vector<OutputColumn> columns;
  for (const auto* list : {&summary.coefficients, &summary.hyperparameters}) {
    for (const Coefficient& each : *list) columns.push_back({each.name, nullptr, 0});
  }
  const std::vector<GroupEffect> effects = arguments.groups ? model.group_effects() : std::vector<GroupEffect>();
  if (effects.size() > kMostSavedEffects)
    refuse("--groups would add " + std::to_string(effects.size()) + " columns to the draws, and the limit is " +
           std::to_string(kMostSavedEffects));
  for (const GroupEffect& each : effects)
    columns.push_back({each.effect + " | " + each.grouping + "[" + each.level + "]", nullptr, 0});
  Writer writer({arguments.save_draws, arguments.output.verbatim, arguments.models}, columns);
  const Draws draws = model.equal_draws(0, arguments.fit.seed, arguments.groups);
  const size_t count = draws.weights.size();
  const size_t step = std::max<size_t>(kCellsWrittenAtOnce / columns.size(), 1);
  for (size_t first = 0; first < count; first += step) {
    std::vector<std::vector<double>> values;
    for (const std::vector<double>* part : {&draws.values, &draws.hyperparameters, &draws.group_effects}) {
      const size_t width = part->size() / count;
      for (size_t j = 0; j < width; ++j) {
        std::vector<double>& column = values.emplace_back();
        for (size_t s = first; s < std::min(first + step, count); ++s) column.push_back((*part)[s * width + j]);
      }
    }
    writer.prepare({}, {values.begin(), values.end()})();
  }
  writer.commit(terminal);
}

void write_groups(const Model& model, const Arguments& arguments, Terminal& terminal) {
  Writer writer({"", arguments.output.verbatim, arguments.models}, {{"grouping", text_type()},
                                                                    {"level", text_type()},
                                                                    {"effect", text_type()},
                                                                    {"mean"},
                                                                    {"sd"},
                                                                    {"lower"},
                                                                    {"upper"}});
  std::vector<std::vector<std::string>> labels;
  std::vector<std::vector<double>> numbers;
  for (const GroupEffect& each : model.group_effects(arguments.interval())) {
    labels.push_back({each.grouping, each.level, each.effect});
    numbers.push_back({each.mean, each.sd, each.lower, each.upper});
  }
  writer.write_rows(labels, numbers);
  writer.commit(terminal);
}

void write_sensitivity(const Model& model, const Arguments& arguments, Terminal& terminal) {
  Writer writer({"", arguments.output.verbatim, arguments.models}, {{"name", text_type()},
                                                                    {"sensitivity", nullptr, 3},
                                                                    {"mean"},
                                                                    {"mean_if_weaker"},
                                                                    {"mean_if_stronger"},
                                                                    {"pareto_k_if_weaker", nullptr, 2},
                                                                    {"pareto_k_if_stronger", nullptr, 2}});
  std::vector<std::vector<std::string>> labels;
  std::vector<std::vector<double>> numbers;
  for (const Sensitivity& each : model.sensitivity()) {
    labels.push_back({each.name});
    numbers.push_back({each.sensitivity, each.mean, each.mean_if_weaker, each.mean_if_stronger, each.pareto_k_if_weaker,
                       each.pareto_k_if_stronger});
  }
  writer.write_rows(labels, numbers);
  writer.commit(terminal);
  if (std::isnan(numbers[0][2] + numbers[0][3]))
    terminal.notice("the blank means need draws that the fit does not have; fit again with another prior to see them");
}

}  // namespace

ExitStatus run_summary(Arguments& arguments, Terminal& terminal) {
  if (arguments.output.verbatim && arguments.save_draws.empty() && !arguments.groups && !arguments.sensitivity)
    refuse("--verbatim requires --save-draws or --groups or --sensitivity");
  const Model model = Model::load(arguments.models[0]);
  if (arguments.groups && model.summary().groupings.empty())
    refuse("--groups needs a model with a term such as (1 | g)");
  if (!arguments.save_draws.empty()) save_draws(model, arguments, terminal);
  if (arguments.save_draws == "-") return status_of(model, "", terminal);
  if (!arguments.groups && !arguments.sensitivity) return show_summary(model, arguments, {}, terminal);
  (arguments.groups ? write_groups : write_sensitivity)(model, arguments, terminal);
  return status_of(model, "", terminal);
}

}  // namespace logis::cli
