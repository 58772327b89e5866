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
  std::array<std::vector<std::string>, 3> labels;
  std::array<std::vector<double>, 4> numbers;
  for (GroupEffect& each : model.group_effects()) {
    for (size_t k = 0; std::string * label : {&each.grouping, &each.level, &each.effect})
      labels.at(k++).push_back(std::move(*label));
    for (size_t k = 0; const double number : {each.mean, each.sd, each.lower, each.upper})
      numbers.at(k++).push_back(number);
  }
  writer.prepare({text_array(labels[0]), text_array(labels[1]), text_array(labels[2])},
                 {numbers.begin(), numbers.end()})();
  writer.commit(terminal);
}

}  // namespace

ExitStatus run_summary(Arguments& arguments, Terminal& terminal) {
  if (arguments.output.verbatim && arguments.save_draws.empty() && !arguments.groups)
    refuse("--verbatim requires --save-draws or --groups");
  const Model model = Model::load(arguments.models[0]);
  if (arguments.groups && model.summary().groupings.empty())
    refuse("--groups needs a model with a term such as (1 | g)");
  if (!arguments.save_draws.empty()) save_draws(model, arguments, terminal);
  if (arguments.save_draws == "-") return status_of(model, "", terminal);
  if (!arguments.groups) return show_summary(model, arguments, {}, terminal);
  write_groups(model, arguments, terminal);
  return status_of(model, "", terminal);
}

}  // namespace logis::cli
