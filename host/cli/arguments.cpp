#include <CLI/CLI.hpp>
#include <charconv>

#include "host/cli/commands.hpp"

namespace logis::cli {
namespace {

using Take = std::function<void(const std::string&)>;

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

  /// One that the library reads.
  CLI::Option* named(const std::string& name, const std::string& shape, const std::string& help) {
    return custom(name, shape, help, setter(name));
  }

  CLI::Option* repeated(const std::string& name, const std::string& shape, const std::string& help) {
    return named(name, shape, help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  CLI::Option* list(const std::string& name, const std::string& help, const Take& take = {}) {
    const auto take_each = [take = take ? take : setter(name)](const std::string& value) {
      for (const std::string& item : CLI::detail::split(value, ',')) take(std::string(trim(item)));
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

  template <class Number, class Target>
  CLI::Option* number(const std::string& name, const std::string& shape, const std::string& help, Target& target) {
    return custom(name, shape, help, [name, &target](const std::string& text) {
      Number number{};
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc() || end != text.data() + text.size() || !(number > 0))
        refuse(name + " needs a positive number, not " + quote(text));
      target = number;
    });
  }

  CLI::Option* flag(const std::string& name, const std::string& help, bool& target, bool value = true) {
    return command_
        .add_flag_callback(
            name, [&target, value] { target = value; }, help)
        ->group(group_);
  }

 private:
  Take setter(const std::string& name) {
    return [&arguments = arguments_, name](const std::string& value) { arguments.set(name.substr(2), value); };
  }

  CLI::App& command_;
  std::string group_;
  Arguments& arguments_;
};

void add_reading(CLI::App& command, Arguments& a) {
  Flags flags(command, "Reading DATA", a);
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
  flags.named("--decimal", ".|,", "The decimal mark");
  flags.named("--date-order", "dmy|mdy", "For dates such as 01/02/2024");
}

void add_machine(CLI::App& command, Arguments& a) {
  Flags flags(command, "Machine", a);
  flags.named("--device", "auto|cpu|cuda|cuda:N", "auto takes whichever should finish first");
  flags.named("--precision", "auto|double", "auto is the fastest that passes an audit in double");
  flags.named("--kernel", "auto|gemm|fused", "On a GPU: cuBLAS tiles or fused tensor-core kernels");
  flags.named("--threads", "N", "Every core by default; results do not depend on it");
  flags.named("--seed", "N", "1 by default");
  flags.named("--memory", "SIZE", "The most to use, such as 2GiB");
}

void add_fitting(CLI::App& command, Arguments& a) {
  Flags columns(command, "Columns", a);
  columns.named("--target", "COLUMN", "The outcome");
  columns.list("--features", "Use only these columns");
  columns.list("--drop", "Use all but these");
  columns.named("--formula", "TEXT", "R's notation, such as \"y ~ a*b + poly(c, 3)\"");
  columns.list("--categorical", "Treat these as categories");
  columns.repeated("--reference", "COLUMN=LEVEL", "The level that gets no coefficient");
  columns.named("--pool-below", "ROWS", "Merge rarer levels into column[other]");
  columns.named("--letter-case", "auto|fold|keep", "For levels that differ only in it");
  columns.named("--positive", "LABEL", "The outcome whose probability is modelled");
  columns.flag("--no-intercept", "Nothing is then centred", a.fit.intercept, false);
  columns.named("--trials", "COLUMN", "The outcome then counts successes");
  columns.named("--weights", "COLUMN", "Frequencies: weight 2 is the row twice");
  columns.named("--offset", "COLUMN", "Added to the logit");
  columns.named("--missing", "drop|indicator|error", "For a row with a missing number; drop by default");

  Flags prior(command, "Prior", a);
  prior.named("--prior", "normal|student-t|cauchy|laplace", "normal by default");
  prior.named("--prior-df", "NU", "For student-t; 7 by default");
  prior.named("--prior-scale", "S", "Of the slopes; 2.5 by default");
  prior.named("--intercept-scale", "S", "Of the logit at the column means; 2.5 by default");
  prior.named("--prior-scaling", "auto|sd|none", "What a slope's scale is divided by");
  prior.repeated("--coefficient-prior", "NAME=LOCATION,SCALE", "For one coefficient, in the data's units");

  Flags method(command, "Method", a);
  method.named("--method", "auto|is|smc|laplace|prior", "auto climbs as far as it must to pass the diagnostics");
  method.named("--df", "NU", "Of the Student-t proposal");
  CLI::Option* ess = method.named("--ess", "N", "The effective sample size to reach; 4000 by default");
  method.named("--draws", "S", "Fix the number of draws instead")->excludes(ess);
  method.flag("--loo", "Also cross-validate, leaving one row out at a time", a.fit.loo);

  add_reading(command, a);
  add_machine(command, a);
}

void add_prediction(CLI::App& command, Arguments& a) {
  Flags flags(command, "Output", a);
  flags.text("-o,--output", "FILE",
             ".csv or .tsv (also .gz or .zst), .parquet or .arrow; CSV on standard output by default", a.output.path);
  flags.number<double>("--interval", "MASS", "Add a central interval, such as 0.9", a.predict.interval);
  CLI::Option* below = flags.number<double>(
      "--below", "P", "Add the posterior probability that the probability is under P", a.predict.below);
  CLI::Option* keep = flags.list("--keep", "Copy these columns to the output",
                                 [&](const std::string& name) { a.keep.push_back(name); });
  flags.word("--missing", "blank|error", "For a row that cannot be scored; blank by default",
             [&](const std::string& word) { a.predict.refuse_missing = word == "error"; });
  CLI::Option* by =
      flags.text("--totals-by", "COLUMN", "Give each group's expected number of events instead", a.totals.by)
          ->excludes(below)
          ->excludes(keep);
  flags.text("--exposure", "COLUMN", "Multiply each row's probability by this in the totals", a.totals.exposure)
      ->needs(by);
  flags.flag("--verbatim", "Do not guard text that a spreadsheet would run as a formula", a.output.verbatim);
  add_reading(command, a);
  add_machine(command, a);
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
  add_fitting(fit, a);

  CLI::App& predict = add("predict", "Score new rows", run_predict, false);
  add_model(predict);
  add_data(predict)->required();
  add_prediction(predict, a);

  CLI::App& tail =
      add("tail", "The posterior probability that a probability is under a threshold, however rare", run_tail, false);
  add_model(tail);
  add_data(tail)->description("The table that the model was fitted to")->required();
  own(tail).text("--at", "POINTS", "A table of the rows to ask about", a.points)->required();
  own(tail).number<double>("--below", "P", "The threshold", a.predict.below)->required();
  own(tail).named("--draws", "S", "For each point; 100000 by default");
  own(tail).text("-o,--output", "FILE", "CSV on standard output by default", a.output.path);
  add_reading(tail, a);
  add_machine(tail, a);

  CLI::App& report = add("report", "Write a page of charts that works offline", run_report, false);
  add_model(report);
  own(report).custom("--data", "DATA", "Add calibration, and the predictive curve or surface",
                     [&](const std::string& path) { a.data.paths = {path}; });
  own(report).text("-o,--output", "FILE", "The HTML file", a.output.path)->required();
  add_reading(report, a);
  add_machine(report, a);

  CLI::App& summary = add("summary", "Print a saved model's posterior", run_summary);
  add_model(summary);
  own(summary).flag("--odds-ratios", "Show exp(coefficient)", a.odds_ratios);
  own(summary).text("--save-draws", "FILE", "Write equally weighted draws", a.save_draws);
  own(summary).named("--seed", "N", "For those draws; 1 by default");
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
  if (fit.count("--prior-df") > 0 && a.fit.prior.family != PriorFamily::student_t)
    refuse("--prior-df needs --prior student-t");
  a.data.spelling = a.spelling;
  return chosen;
}

}  // namespace logis::cli
