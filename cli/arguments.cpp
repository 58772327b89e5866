#include <CLI/CLI.hpp>
#include <charconv>

#include "cli/commands.hpp"
#include "cli/tables/names.hpp"

namespace logis::cli {
namespace {

using Take = std::function<void(const std::string&)>;

constexpr const char* kReading = "Reading DATA";
constexpr const char* kMachine = "Machine";
constexpr const char* kIntervalHelp = "Of the central intervals; 0.9 by default";

/// Adds flags to one group of a command's help.
class Flags {
 public:
  Flags(CLI::App& command, std::string group, Arguments& arguments)
      : command_(command), group_(std::move(group)), arguments_(arguments) {}

  CLI::Option* custom(const std::string& name, const std::string& shape, const std::string& help, const Take& take) {
    const auto take_all = [take](const CLI::results_t& values) {
      for (const std::string& value : values) take(value);
      return true;
    };
    return command_.add_option(name, take_all, help)->type_name(shape)->group(group_);
  }

  /// One that the library declares.
  CLI::Option* declared(const OptionInfo& info) {
    const std::string flag = "--" + info.name;
    const std::string help = info.help + (info.default_value.empty() ? "" : "; " + info.default_value + " by default");
    const Take set = [&arguments = arguments_, name = info.name](const std::string& value) {
      arguments.set(name, value);
    };
    if (info.form == OptionForm::toggle)
      return command_
          .add_flag_callback(
              flag, [set] { set("true"); }, help)
          ->group(group_);
    if (info.form == OptionForm::list) return list(flag, help, set);
    CLI::Option* made = custom(flag, info.placeholder, help, set);
    return info.form == OptionForm::assignments ? made->multi_option_policy(CLI::MultiOptionPolicy::TakeAll) : made;
  }

  CLI::Option* declared(std::string_view name, const std::string& own_help) {
    return declared(*std::ranges::find(option_list(), name, &OptionInfo::name))->description(own_help);
  }

  void declared(OptionGroup group) {
    for (const OptionInfo& info : option_list()) {
      if (info.group == group) declared(info);
    }
  }

  CLI::Option* list(const std::string& name, const std::string& help, const Take& take) {
    const auto take_each = [take](const std::string& value) {
      for (const std::string& item : split_list(value)) take(item);
    };
    return custom(name, "A,B", help, take_each)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  CLI::Option* text(const std::string& name, const std::string& shape, const std::string& help, std::string& target) {
    return custom(name, shape, help, [&target](const std::string& value) { target = value; });
  }

  /// `shape` lists the words.
  CLI::Option* word(const std::string& name, const std::string& shape, const std::string& help, const Take& take) {
    return custom(name, shape, help, [=](const std::string& value) {
      if (std::ranges::count(CLI::detail::split(shape, '|'), value) == 0)
        refuse(name + " needs one of " + shape + ", not " + quote(value));
      take(value);
    });
  }

  template <class Number, class Field>
  CLI::Option* number(const std::string& name, const std::string& shape, const std::string& help, Field& target,
                      Number most = std::numeric_limits<Number>::max()) {
    return custom(name, shape, help, [name, most, &target](const std::string& text) {
      Number number{};
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc() || end != text.data() + text.size() || !(number > 0))
        refuse(name + " needs a positive number, not " + quote(text));
      if (std::is_integral_v<Number> && number > most) refuse(name + " may be at most " + std::to_string(most));
      target = number;
    });
  }

  CLI::Option* flag(const std::string& name, const std::string& help, bool& target) {
    return command_
        .add_flag_callback(
            name, [&target] { target = true; }, help)
        ->group(group_);
  }

 private:
  CLI::App& command_;
  std::string group_;
  Arguments& arguments_;
};

void add_reading(CLI::App& command, Arguments& a) {
  Flags flags(command, kReading, a);
  flags.word("--format", "csv|parquet|arrow|libsvm", "Told from the content by default",
             [&](const std::string& word) { a.data.format = word; });
  flags.flag("--no-header", "The columns are then V1, V2, ...", a.data.no_header);
  flags.custom("--delimiter", "C", "Found from the first lines by default; 'tab' for a tab",
               [&](const std::string& value) {
                 const bool tab = value == "tab" || value == "\\t";
                 if (!tab && (value.size() != 1 || value == "\"" || value == "\n" || value == "\r"))
                   refuse("--delimiter must be one character, not " + quote(value));
                 a.data.delimiter = tab ? '\t' : value[0];
               });
  flags.flag("--multiline", "A quoted cell may hold what looks like whole rows", a.data.multiline);
  flags.text("--encoding", "NAME", "Such as windows-1252 or utf-16; UTF-8 by default", a.data.encoding);
  flags.declared(OptionGroup::reading);
}

void add_machine(CLI::App& command, Arguments& a) { Flags(command, kMachine, a).declared(OptionGroup::machine); }

void add_fitting(CLI::App& command, Arguments& a) {
  Flags(command, "Columns", a).declared(OptionGroup::columns);
  Flags(command, "Intercept and prior", a).declared(OptionGroup::prior);
  Flags(command, "Method", a).declared(OptionGroup::method);
  add_reading(command, a);
  add_machine(command, a);
}

/// The flags of a group do nothing without `needed`.
void require_for_group(CLI::App& command, std::string_view group, CLI::Option* needed) {
  for (CLI::Option* flag : command.get_options()) {
    if (flag->get_group() == group) flag->needs(needed);
  }
}

void add_interval(Flags flags, const std::string& help, Arguments& a) {
  flags.number<double>("--interval", "MASS", help, a.predict.interval);
}

/// For a command that reads DATA with a model, and writes a table.
void add_scoring(CLI::App& command, Arguments& a) {
  Flags flags(command, "Output", a);
  flags.text("-o,--output", "FILE",
             ".csv or .tsv (also .gz or .zst), .parquet or .arrow; CSV on standard output by default", a.output.path);
  flags.word("--missing", "blank|error",
             "For a row with an unseen level or a missing cell; by default only the latter is blank",
             [&](const std::string& word) {
               (word == "error" ? a.predict.refuse_missing : a.predict.blank_unseen_levels) = true;
             });
  flags.list("--new-levels", "Treat every level of these groupings, and of those nested in them, as new",
             [&](const std::string& name) { a.predict.new_levels.push_back(name); });
  flags.declared("letter-case", "For a level that differs from the fit's only in it");
  flags.flag("--verbatim", "Do not guard text that a spreadsheet would run as a formula", a.output.verbatim);
  add_reading(command, a);
  add_machine(command, a);
}

void add_prediction(CLI::App& command, Arguments& a) {
  Flags flags(command, "Output", a);
  add_interval(flags, "Add a central interval, such as 0.9", a);
  const std::array for_rows{
      flags.number<double>("--below", "P", "Add the posterior probability that the probability is under P",
                           a.predict.below),
      flags.list("--keep", "Copy these columns to the output",
                 [&](const std::string& name) { a.keep.push_back(name); }),
      flags.number<size_t>("--explain", "K", "Add the K columns that move each logit most from an average row's",
                           a.reasons, kMostReasons),
      flags.number<size_t>("--draws", "N", "Add the probability under N equally weighted draws", a.predicted_draws,
                           kMostPredictedDraws)};
  CLI::Option* by = flags.list("--totals-by", "Give each group's expected and realised number of events instead",
                               [&](const std::string& name) { a.totals_by.push_back(name); });
  for (CLI::Option* flag : for_rows) by->excludes(flag);
  flags.text("--exposure", "COLUMN", "Multiply each row's probability by this in the totals", a.exposure)->needs(by);
  flags.flag("--expected-only", "Do not simulate the realised totals, which takes longer", a.expected_only)->needs(by);
  add_scoring(command, a);
}

void add_effects(CLI::App& command, Arguments& a) {
  Flags flags(command, "Questions", a);
  const auto set = [&a](const char* name) {
    return [&a, name](const std::string& value) { a.effects.set(name, value); };
  };
  flags.list("--of", "Each level against the reference, or the slope; every column by default", set("of"));
  const auto add_settings = [&](const std::string& flag, const char* help, Settings& settings) {
    const auto take = [flag, &settings](const std::string& text) {
      const size_t equals = text.find('=');
      if (equals == std::string::npos) refuse(flag + " needs COLUMN=A,B, not " + quote(text));
      settings.emplace_back(trim(text.substr(0, equals)), split_list(text.substr(equals + 1)));
    };
    flags.custom(flag, "COLUMN=A,B", help, take)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  };
  add_settings("--at", "The average probability with the column set to each value", a.effects.at);
  add_settings("--between", "Each later value against the first", a.effects.between);
  flags.flag("--mean", "The average probability of the rows as they are", a.effects.mean);
  flags.list("--by", "Average within each group of these columns", set("by"));
  flags.custom("--weights", "COLUMN", "What each row counts for; the fit's trials and weights by default",
               set("weights"));
  flags.custom("--scale", "difference|ratio|odds-ratio", "How two averages are compared; difference by default",
               set("scale"));
  add_interval(flags, kIntervalHelp, a);
  add_scoring(command, a);
}

}  // namespace

Command parse_arguments(int argc, char** argv, Arguments& a) {
  CLI::App app("Bayesian logistic regression by importance sampling", "logis");
  app.set_version_flag("--version", std::string("logis ") + version());
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(44);
  Command chosen = nullptr;
  const auto add = [&](const char* name, const char* help, Command run, bool has_json = true) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
    if (has_json) command.add_flag("--json", a.json, "Print JSON");
    command.add_flag("--quiet", a.quiet, "No notices and no progress");
    return command;
  };
  const auto own = [&](CLI::App& command) { return Flags(command, "Options", a); };
  const auto add_data = [&](CLI::App& command) {
    return command.add_option("DATA", a.data.paths, "Files or folders of one table, or - for standard input")
        ->type_name("");
  };
  const auto add_model = [&](CLI::App& command) {
    own(command)
        .custom("MODEL", "", "A model file", [&](const std::string& path) { a.models.push_back(path); })
        ->required();
  };

  CLI::App& fit = add("fit", "Fit a model, and print its posterior", run_fit);
  add_data(fit)->required();
  own(fit).text("-o,--output", "MODEL", "Save the model", a.output.path);
  add_interval(own(fit), kIntervalHelp, a);
  add_fitting(fit, a);

  CLI::App& predict = add("predict", "Score new rows", run_predict, false);
  add_model(predict);
  add_data(predict)->required();
  add_prediction(predict, a);

  CLI::App& effects = add("effects", "Average risk differences, ratios, slopes and curves", run_effects, false);
  add_model(effects);
  add_data(effects)->description("The rows to average over")->required();
  add_effects(effects, a);

  CLI::App& tail =
      add("tail", "The posterior probability that a probability is under a threshold, however rare", run_tail, false);
  add_model(tail);
  add_data(tail)->description("The table that the model was fitted to")->required();
  own(tail).text("--at", "POINTS", "A table of the rows to ask about", a.points)->required();
  own(tail).number<double>("--below", "P", "The threshold", a.predict.below)->required();
  own(tail).declared("draws", "For each point; " + std::to_string(TailOptions().draws) + " by default");
  own(tail).declared("seed", "For those draws");
  own(tail).text("-o,--output", "FILE", "CSV on standard output by default", a.output.path);
  add_reading(tail, a);
  add_machine(tail, a);

  CLI::App& report = add("report", "Write a page of charts that works offline", run_report, false);
  add_model(report);
  CLI::Option* charted = own(report).custom("--data", "DATA", "Add effect curves, calibration and a predictive check",
                                            [&](const std::string& path) { a.data.paths = {path}; });
  own(report).text("-o,--output", "FILE", "The HTML file", a.output.path)->required();
  add_interval(own(report), kIntervalHelp, a);
  add_reading(report, a);
  add_machine(report, a);
  for (const char* group : {kReading, kMachine}) require_for_group(report, group, charted);

  CLI::App& summary = add("summary", "Print a saved model's posterior", run_summary);
  add_model(summary);
  CLI::Option* odds_ratios = own(summary).flag("--odds-ratios", "Show exp(coefficient)", a.odds_ratios);
  add_interval(own(summary), kIntervalHelp, a);
  CLI::Option* contrast = own(summary)
                              .custom("--contrast", "TEXT", "Add arithmetic on coefficients, such as \"a - b\"",
                                      [&](const std::string& text) { a.contrasts.push_back(text); })
                              ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  CLI::Option* methods =
      own(summary).flag("--methods", "Add the formula, priors, knots and reference levels", a.methods);
  CLI::Option* groups = own(summary).flag(
      "--groups", "Write each level's effects as CSV instead, and add them to any saved draws", a.groups);
  CLI::Option* sensitivity = own(summary).flag(
      "--sensitivity", "Write as CSV how much each coefficient hangs on the prior instead", a.sensitivity);
  for (CLI::Option* flag : {groups, sensitivity->excludes(groups)->excludes("--interval")})
    flag->excludes(odds_ratios)->excludes(contrast)->excludes(methods)->excludes("--json");
  CLI::Option* saved = own(summary).text("--save-draws", "FILE", "Write equally weighted draws", a.save_draws);
  own(summary).declared("seed", "For those draws")->needs(saved);
  own(summary).flag("--verbatim", "Do not guard names that a spreadsheet would run as a formula", a.output.verbatim);

  add("compare", "Compare models of the same rows by evidence and LOO", run_compare)
      .add_option("MODEL", a.models, "Model files")
      ->type_name("")
      ->required();

  CLI::App& bench = add("bench", "Time a fit and a prediction on the CPU and the GPU", run_bench);
  CLI::Option* data = add_data(bench);
  own(bench).number<size_t>("--rows", "N", "Of generated data; 100000 by default", a.bench_rows)->excludes(data);
  own(bench).number<size_t>("--columns", "D", "Of generated data; 32 by default", a.bench_columns)->excludes(data);
  own(bench)
      .text("--chart", "FILE", "Also time smaller tables, and draw time against rows as SVG", a.chart)
      ->excludes(data);
  add_fitting(bench, a);
  require_for_group(bench, kReading, data);
  bench.get_option("--target")->needs(data);

  add("devices", "List the devices, and why any cannot be used", run_devices)
      .add_flag("--check", a.check_devices, "Run every kernel of each GPU against the CPU; exit 1 if one disagrees");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    refuse(std::string(error.what()) + "; see logis " +
           (app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ") + "--help");
  }
  if (chosen == nullptr) refuse("name a command, as in 'logis fit DATA --target COLUMN'; see logis --help");
  a.validate();
  validate(a.predict);
  a.data.spelling = a.spelling;
  a.predict.letter_case = a.columns.letter_case;
  return chosen;
}

}  // namespace logis::cli
