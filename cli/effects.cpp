// logis effects.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/tables/names.hpp"

namespace logis::cli {
namespace {

void write_effects(const std::vector<Effect>& effects, Writer& writer) {
  std::vector<std::vector<std::string>> labels;
  std::vector<std::vector<double>> numbers;
  for (const Effect& each : effects) {
    labels.push_back(each.group);
    labels.back().insert(labels.back().end(), {each.column, each.contrast});
    numbers.push_back({each.mean, each.sd, each.lower, each.upper, each.p_positive});
  }
  writer.write_rows(labels, numbers);
}

}  // namespace

ExitStatus run_effects(Arguments& arguments, Terminal& terminal) {
  validate(FitOptions{.compute = arguments.compute()});
  const Model model = Model::load(arguments.models[0]);
  EffectOptions& options = arguments.effects;
  options.interval = arguments.interval();
  rejoin_names(options.of, model.columns());
  for (Settings* settings : {&options.at, &options.between}) {
    for (auto& [name, values] : *settings) {
      // A list's commas would cut $1,200 in two.
      const auto has_unit = [](const std::string& text) {
        return text.find_first_not_of("0123456789.+-eE") != std::string::npos;
      };
      if (model.levels_of(name).empty() &&
          std::ranges::adjacent_find(values, [&](const std::string& a, const std::string& b) {
            return has_unit(a) && !has_unit(b) && parse_cell(a, '.') && b.size() >= 3;
          }) != values.end())
        refuse("write the values of " + quote(name) + " with no commas between thousands, as in 1200.5");
      rejoin_names(values, model.levels_of(name));
    }
  }
  read_to_score(model, arguments, terminal, [&](Reader& reader) {
    rejoin_names(options.by, reader.names);
    std::vector<OutputColumn> columns = text_columns(options.by);
    columns.insert(
        columns.end(),
        {{"column", text_type()}, {"contrast", text_type()}, {"mean"}, {"sd"}, {"lower"}, {"upper"}, {"p_positive"}});
    Writer writer(arguments.output, columns);
    Effects effects(model, options, Terminal::warn_of_fallback(arguments.compute()), arguments.predict,
                    reader.estimated_rows);
    reader.select({effects.column_needs(reader.names)});
    const std::vector<RowNotice> notices =
        add_batches(reader, arguments, terminal, [&](const Table& table) { return effects.add(table); });

    const std::vector<Effect> results = effects.results();
    require_some_score(!results.empty(), notices);
    if (results.empty()) {
      refuse(effects.notices().empty() ? "there are no effects: the data have no rows, or the model has no columns"
                                       : "there are no effects: " + effects.notices()[0].text());
    }
    terminal.clear();
    write_effects(results, writer);
    writer.commit(terminal);
    report_rows(notices, terminal);
    for (const Notice& notice : effects.notices()) terminal.notice(notice.text());
    terminal.notice(fmt::format("averaged P({})", event_of(model.summary())));
  });
  return status_of(model, arguments.models[0], terminal);
}

}  // namespace logis::cli
