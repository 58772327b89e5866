#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"

namespace logis::cli {

ExitStatus run_tail(Arguments& arguments, Terminal& terminal) {
  const Model model = Model::load(arguments.models[0]);
  TailOptions options{.below = arguments.predict.below.value_or(NAN),
                      .seed = arguments.fit.seed,
                      .compute = Terminal::warn_of_fallback(terminal.watch(arguments.compute()))};
  options.draws = arguments.fit.draws.value_or(options.draws);
  validate(arguments.predict);
  arguments.output.inputs = arguments.inputs();
  Writer writer(arguments.output, {{"p_below"}, {"se", nullptr, 3}, {"pareto_k", nullptr, 3}});

  arguments.data.serves_other_files = true;
  const Table training = read_for_model(model, arguments.data, false, arguments.compute(), terminal);
  arguments.data.paths = {arguments.points};
  const Table points = read_for_model(model, arguments.data, true, arguments.compute(), terminal);
  const std::vector<Expectation> results = tail_probabilities(model, training, points, options);

  std::vector<std::vector<double>> columns(3);
  for (const Expectation& result : results) {
    columns[0].push_back(result.mean);
    columns[1].push_back(result.se);
    columns[2].push_back(result.pareto_k);
  }
  terminal.clear();
  writer.prepare({}, {columns.begin(), columns.end()})();
  writer.commit(terminal);
  const auto blank = std::ranges::count_if(results, [](const Expectation& result) { return std::isnan(result.mean); });
  if (blank > 0)
    terminal.notice(fmt::format(
        "{} of the points got no value, for a cell that is missing, unseen or out of a function's range", blank));
  if (status_of(model, arguments.models[0], terminal) == kUnreliable) return kUnreliable;
  const auto first = std::ranges::find(results, false, &Expectation::reliable);
  if (first == results.end()) return kDone;
  terminal.warn(
      fmt::format("unreliable at {} of the points, the first in row {}: Pareto k is too high. More --draws may help, "
                  "unless the fit needed SMC",
                  std::ranges::count(results, false, &Expectation::reliable), first - results.begin() + 1));
  return kUnreliable;
}

}  // namespace logis::cli
