#include <CLI/CLI.hpp>
#include <charconv>

#include "host/cli/commands.hpp"

namespace logis::cli {
namespace {

/// Adds flags to one group of a command's help.
class Flags {
 public:
  Flags(CLI::App& command, std::string group) : command_(command), group_(std::move(group)) {}

  CLI::Option* custom(const std::string& name, const std::string& shape, const std::string& help,
                      const std::function<void(const std::string&)>& take) {
    const auto take_all = [take](const CLI::results_t& values) {
      for (const std::string& value : values) take(value);
      return true;
    };
    return command_.add_option(name, take_all, help)->type_name(shape)->group(group_);
  }

  CLI::Option* repeated(const std::string& name, const std::string& shape, const std::string& help,
                        const std::function<void(const std::string&)>& take) {
    return custom(name, shape, help, take)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  template <class Text>
  CLI::Option* text(const std::string& name, const std::string& shape, const std::string& help, Text& target) {
    return custom(name, shape, help, [&target](const std::string& value) { target = value; });
  }

  CLI::Option* list(const std::string& name, const std::string& help, std::vector<std::string>& target) {
    return repeated(name, "A,B", help, [&target](const std::string& value) {
      for (const std::string& item : CLI::detail::split(value, ',')) target.emplace_back(trim(item));
    });
  }

  template <class Number, class Target>
  CLI::Option* number(const std::string& name, const std::string& shape, const std::string& help, Target& target,
                      Number least = std::numeric_limits<Number>::lowest()) {
    return custom(name, shape, help, [=, &target](const std::string& value) {
      const auto number = to_number<Number>(name, value);
      if (number < least) refuse(name + " must be at least " + std::to_string(least) + ", not " + quote(value));
      target = number;
    });
  }

  template <class Value>
  CLI::Option* choice(const std::string& name, const std::string& help, Value& target,
                      std::vector<std::pair<std::string, Value>> choices) {
    std::string shape;
    for (const auto& [word, value] : choices) shape += (shape.empty() ? "" : "|") + word;
    return custom(name, shape, help, [=, &target](const std::string& given) {
      const auto found = std::ranges::find(choices, given, &std::pair<std::string, Value>::first);
      if (found == choices.end()) refuse(name + " must be one of " + shape + ", not " + quote(given));
      target = found->second;
    });
  }

  CLI::Option* flag(const std::string& name, const std::string& help, bool& target, bool value = true) {
    return command_
        .add_flag_callback(
            name, [&target, value] { target = value; }, help)
        ->group(group_);
  }

  template <class Number>
  static Number to_number(const std::string& flag, std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) {
      refuse(flag + (std::is_integral_v<Number> ? " needs a whole number, not " : " needs a number, not ") +
             quote(text));
    }
    return number;
  }

 private:
  CLI::App& command_;
  std::string group_;
};

size_t to_bytes(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = CLI::detail::to_lower(std::string(trim(text.substr(digits))));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string suffix = unit.empty() ? "" : unit.substr(1);
  const bool known =
      digits > 0 && power != std::string_view::npos && (suffix.empty() || suffix == "b" || suffix == "ib");
  const double bytes = known ? Flags::to_number<double>("--memory", text.substr(0, digits)) *
                                   std::pow(suffix == "b" ? 1000 : 1024, power)
                             : 0;
  if (!(bytes >= 1 && bytes < 1e18)) refuse("--memory needs a size such as 512MiB or 2GB, not " + quote(text));
  return static_cast<size_t>(bytes);
}

void add_reading(CLI::App& command, Arguments& a) {
  Flags flags(command, "Reading DATA");
  flags.choice<std::string>("--format", "Told from the content by default", a.data.format,
                            {{"csv", "csv"}, {"parquet", "parquet"}, {"arrow", "arrow"}, {"libsvm", "libsvm"}});
  flags.flag("--no-header", "The columns are then V1, V2, ...", a.data.no_header);
  flags.custom("--delimiter", "C", "Found from the first lines by default; 'tab' for a tab",
               [&](const std::string& value) {
                 const bool tab = value == "tab" || value == "\\t";
                 if (!tab && (value.size() != 1 || value == "\"" || value == "\n" || value == "\r"))
                   refuse("--delimiter must be one character, not " + quote(value));
                 a.data.delimiter = tab ? '\t' : value[0];
               });
  flags.choice<char>("--decimal", "The decimal mark", a.data.spelling.decimal, {{".", '.'}, {",", ','}});
  flags.choice("--date-order", "For dates such as 01/02/2024", a.data.spelling.date_order,
               {{"dmy", DateOrder::day_first}, {"mdy", DateOrder::month_first}});
}

void add_machine(CLI::App& command, Arguments& a) {
  Flags flags(command, "Machine");
  Compute& compute = a.fit.compute;
  flags.text("--device", "auto|cpu|cuda|cuda:N", "auto takes whichever should finish first", compute.device);
  flags.choice("--precision", "auto is the fastest that passes an audit in double", compute.precision,
               {{"auto", Precision::automatic}, {"double", Precision::float64}});
  flags.choice("--kernel", "On a GPU: cuBLAS tiles or fused tensor-core kernels", compute.kernel,
               {{"auto", Kernel::automatic}, {"gemm", Kernel::gemm}, {"fused", Kernel::fused}});
  flags.number<int>("--threads", "N", "Every core by default; results do not depend on it", compute.threads, 1);
  flags.number<std::uint64_t>("--seed", "N", "1 by default", a.fit.seed);
  flags.custom("--memory", "SIZE", "The most to use, such as 2GiB",
               [&](const std::string& value) { compute.memory_bytes = to_bytes(value); });
}

void add_columns(CLI::App& command, Arguments& a) {
  Flags flags(command, "Columns");
  TableOptions& c = a.columns;
  flags.text("--target", "COLUMN", "The outcome", c.target);
  flags.list("--features", "Use only these columns", c.features);
  flags.list("--drop", "Use all but these", c.drop);
  flags.text("--formula", "TEXT", "R's notation, such as \"y ~ a*b + poly(c, 3)\"", c.formula);
  flags.list("--categorical", "Treat these as categories", c.categorical);
  flags.repeated("--reference", "COLUMN=LEVEL", "The level that gets no coefficient", [&](const std::string& value) {
    const size_t equals = value.find('=');
    if (equals == std::string::npos) refuse("--reference needs COLUMN=LEVEL, not " + quote(value));
    c.references[value.substr(0, equals)] = value.substr(equals + 1);
  });
  flags.number<double>("--pool-below", "ROWS", "Merge rarer levels into column[other]", c.pool_below);
  flags.choice("--letter-case", "For levels that differ only in it", c.letter_case,
               {{"auto", LetterCase::automatic}, {"fold", LetterCase::fold}, {"keep", LetterCase::keep}});
  flags.text("--positive", "LABEL", "The outcome whose probability is modelled", c.positive);
  flags.flag("--no-intercept", "Nothing is then centred", a.fit.intercept, false);
  flags.text("--trials", "COLUMN", "The outcome then counts successes", c.trials);
  flags.text("--weights", "COLUMN", "Frequencies: weight 2 is the row twice", c.weights);
  flags.text("--offset", "COLUMN", "Added to the logit", c.offset);
  flags.choice("--missing", "For a row with a missing number; drop by default", c.missing,
               {{"drop", Missing::drop}, {"indicator", Missing::indicator}, {"error", Missing::error}});
}

void add_prior(CLI::App& command, Prior& prior) {
  Flags flags(command, "Prior");
  flags.choice("--prior", "normal by default", prior.family,
               {{"normal", PriorFamily::normal},
                {"student-t", PriorFamily::student_t},
                {"cauchy", PriorFamily::cauchy},
                {"laplace", PriorFamily::laplace}});
  flags.number<double>("--prior-df", "NU", "For student-t; 7 by default", prior.df);
  flags.number<double>("--prior-scale", "S", "Of the slopes; 2.5 by default", prior.scale);
  flags.number<double>("--intercept-scale", "S", "Of the logit at the column means; 2.5 by default",
                       prior.intercept_scale);
  flags.choice("--prior-scaling", "What a slope's scale is divided by", prior.scaling,
               {{"auto", PriorScaling::automatic}, {"sd", PriorScaling::sd}, {"none", PriorScaling::none}});
  flags.repeated(
      "--coefficient-prior", "NAME=LOCATION,SCALE", "For one coefficient, in the data's units",
      [&](const std::string& value) {
        const size_t equals = value.rfind('=');
        const size_t comma = value.find(',', equals);
        if (comma == std::string::npos) refuse("--coefficient-prior needs NAME=LOCATION,SCALE, not " + quote(value));
        const auto number = [](const std::string& text) {
          return Flags::to_number<double>("--coefficient-prior", trim(text));
        };
        prior.coefficients.push_back({value.substr(0, equals), number(value.substr(equals + 1, comma - equals - 1)),
                                      number(value.substr(comma + 1))});
      });
}

void add_method(CLI::App& command, FitOptions& fit) {
  Flags flags(command, "Method");
  flags.choice("--method", "auto climbs as far as it must to pass the diagnostics", fit.method,
               {{"auto", Method::automatic},
                {"is", Method::importance_sampling},
                {"smc", Method::smc},
                {"laplace", Method::laplace},
                {"prior", Method::prior}});
  flags.number<double>("--df", "NU", "Of the Student-t proposal", fit.df);
  CLI::Option* ess = flags.number<double>("--ess", "N", "The effective sample size to reach; 4000 by default", fit.ess);
  flags.number<size_t>("--draws", "S", "Fix the number of draws instead", fit.draws, 1)->excludes(ess);
  flags.flag("--loo", "Also cross-validate, leaving one row out at a time", fit.loo);
}

void add_fitting(CLI::App& command, Arguments& a) {
  add_columns(command, a);
  add_prior(command, a.fit.prior);
  add_method(command, a.fit);
  add_reading(command, a);
  add_machine(command, a);
}

void add_prediction(CLI::App& command, Arguments& a) {
  Flags flags(command, "Output");
  flags.text("-o,--output", "FILE", ".csv, .tsv, .parquet or .arrow; CSV on standard output by default", a.output.path);
  flags.number<double>("--interval", "MASS", "Add a central interval, such as 0.9", a.predict.interval);
  CLI::Option* below = flags.number<double>(
      "--below", "P", "Add the posterior probability that the probability is under P", a.predict.below);
  CLI::Option* keep = flags.list("--keep", "Copy these columns to the output", a.keep);
  flags.choice<bool>("--missing", "For a row that cannot be scored; blank by default", a.predict.refuse_missing,
                     {{"blank", false}, {"error", true}});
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
  const auto add_data = [&](CLI::App& command) {
    return command.add_option("DATA", a.data.path, "A table, or - for standard input")->type_name("");
  };
  const auto add_model = [&](CLI::App& command) {
    Flags(command, "Options")
        .custom("MODEL", "", "A model file", [&](const std::string& path) { a.models.push_back(path); })
        ->required();
  };

  CLI::App& fit = add("fit", "Fit a model, and print its posterior", run_fit);
  add_data(fit)->required();
  Flags(fit, "Options").text("-o,--output", "MODEL", "Save the model", a.output.path);
  add_fitting(fit, a);

  CLI::App& predict = add("predict", "Score new rows", run_predict, false);
  add_model(predict);
  add_data(predict)->required();
  add_prediction(predict, a);

  CLI::App& summary = add("summary", "Print a saved model's posterior", run_summary);
  add_model(summary);
  Flags summary_flags(summary, "Options");
  summary_flags.flag("--odds-ratios", "Show exp(coefficient)", a.odds_ratios);
  summary_flags.text("--save-draws", "FILE", "Write equally weighted draws", a.save_draws);
  summary_flags.number<std::uint64_t>("--seed", "N", "For those draws; 1 by default", a.fit.seed);
  summary_flags.flag("--verbatim", "Do not guard names that a spreadsheet would run as a formula", a.output.verbatim);

  add("compare", "Compare models of the same rows by evidence and LOO", run_compare)
      .add_option("MODEL", a.models, "Model files")
      ->type_name("")
      ->required();

  CLI::App& bench = add("bench", "Time a fit and a prediction on the CPU and the GPU", run_bench);
  CLI::Option* data = add_data(bench);
  Flags(bench, "Options")
      .number<size_t>("--rows", "N", "Of generated data; 100000 by default", a.bench_rows, 2)
      ->excludes(data);
  Flags(bench, "Options")
      .number<size_t>("--columns", "D", "Of generated data; 32 by default", a.bench_columns, 1)
      ->excludes(data);
  add_fitting(bench, a);

  add("devices", "List the devices, and why any cannot be used", run_devices);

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
  return chosen;
}

}  // namespace logis::cli
