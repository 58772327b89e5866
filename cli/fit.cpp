// logis fit.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.hpp"

namespace logis::cli {

ExitStatus show_summary(const Model& model, const Arguments& arguments, std::optional<double> read_seconds,
                        Terminal& terminal) {
  const Summary summary = model.summarise(arguments.interval(), arguments.contrasts);
  terminal.clear();
  for (const Notice& notice : summary.notices) terminal.notice(notice.text());
  if (arguments.json) {
    print(to_json(summary, read_seconds, arguments.odds_ratios) + "\n");
    return status_of(model, "", terminal);
  }
  for (const auto& [heading, text] : arguments.methods ? methods_of(summary) : decltype(methods_of(summary))())
    print(fmt::format("{:<14}{}\n", heading, printable(text)));
  print((arguments.methods ? "\n" : "") + to_text(summary, arguments.odds_ratios));
  return isatty(STDOUT_FILENO) == 0        ? status_of(model, "", terminal)
         : summary.reliable.value_or(true) ? kDone
                                           : kUnreliable;
}

ReadOptions reading_for_fit(const Arguments& arguments) {
  ReadOptions options = arguments.data;
  const TableOptions& columns = arguments.columns;
  const std::string target = columns.target.empty() ? formula_target(columns.formula) : columns.target;
  if (!target.empty()) options.expected = {target};
  return options;
}

ExitStatus status_of(const Model& model, std::string_view name, Terminal& terminal) {
  if (model.summary().reliable.value_or(true)) return kDone;
  terminal.warn((name.empty() ? "" : std::string(name) + " is ") + model.summary().verdict);
  return kUnreliable;
}

ExitStatus run_fit(Arguments& arguments, Terminal& terminal) {
  const auto start = std::chrono::steady_clock::now();
  arguments.fit.compute = terminal.watch(arguments.compute());
  validate(arguments.fit);
  if (arguments.output.path == "-") refuse("-o needs a file's name: a model is not text");
  std::optional<GuardedFile> file;
  if (!arguments.output.path.empty()) file.emplace(arguments.output.path, arguments.inputs());

  require_memory(1 << 20, "any fit", arguments.compute());
  const Source source(reading_for_fit(arguments));
  std::optional<Model> model;
  std::chrono::duration<double> reading{};
  source.naming_errors([&] {
    bool has_read = false;
    try {
      Table table = read_table(source, arguments.columns, arguments.compute(), terminal);
      reading = std::chrono::steady_clock::now() - start;
      has_read = true;
      model = fit(std::move(table), arguments.columns, arguments.fit);
    } catch (const Error& error) {
      const bool parts_may_fit =
          has_read ? dynamic_cast<const TooManyRows*>(&error) != nullptr : error.kind() == ErrorKind::out_of_memory;
      if (!parts_may_fit) throw;
      terminal.notice(std::string(error.what()) + ", so the rows are streamed");
      model = fit(stream_parts(source, arguments.compute()), arguments.columns, arguments.fit);
    }
  });
  if (file) file->write(model->to_bytes());
  if (file) file->commit();
  return show_summary(*model, arguments, reading.count(), terminal);
}

}  // namespace logis::cli
