// One fit and one batch prediction on each device, first cold and then warm, from a table in memory.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/report/plot.hpp"

namespace logis::cli {
namespace {

constexpr int kWarmRuns = 3;

struct Run {
  Model model;
  Predictions predictions;
  Json seconds;
};

struct Timing {
  Run cold;
  Json warm;
};

/// Correlated normal columns, and an outcome that depends on all of them.
Table generate(size_t rows, size_t columns, const FitOptions& options) {
  require_memory(16.0 * static_cast<double>(rows) * static_cast<double>(columns + 3), "the generated table",
                 options.compute);
  std::mt19937_64 engine(options.seed);
  std::normal_distribution<double> normal;
  std::vector<double> shared(rows);
  std::ranges::generate(shared, [&] { return normal(engine); });
  std::vector<double> outcome(rows, -0.5);
  Table table{rows};
  for (size_t j = 0; j < columns; ++j) {
    Column& column = table.columns.emplace_back(Column{fmt::format("x{}", j + 1), ColumnType::number, shared});
    const double slope = normal(engine) / std::sqrt(static_cast<double>(columns));
    for (size_t r = 0; r < rows; ++r) outcome[r] += slope * (column.numbers[r] = 0.5 * shared[r] + normal(engine));
  }
  for (double& logit : outcome) logit = std::bernoulli_distribution(1 / (1 + std::exp(-logit)))(engine) ? 1 : 0;
  table.columns.push_back({"y", ColumnType::number, outcome});
  return table;
}

Run run_once(const Table& table, const TableOptions& columns, const FitOptions& options) {
  using Clock = std::chrono::steady_clock;
  Table copy = table;
  const Clock::time_point start = Clock::now();
  Run run{fit(std::move(copy), columns, options), {}, {}};
  const Clock::time_point fitted = Clock::now();
  run.predictions = Predictor(run.model, options.compute).predict(table);
  const std::chrono::duration<double> predicting = Clock::now() - fitted;
  const Seconds s = run.model.summary().seconds.value_or(Seconds{});
  run.seconds = {{"prepare", s.prepare},
                 {"laplace", s.laplace},
                 {"refine", s.refine},
                 {"sample", s.sample},
                 {"log_weights", s.log_weights},
                 {"summarise", s.summarise},
                 {"fit", std::chrono::duration<double>(fitted - start).count()},
                 {"predict", predicting.count()}};
  return run;
}

/// Warm times are those of the run with the median fit.
Timing time_device(const Table& table, const TableOptions& columns, FitOptions options, const std::string& device) {
  options.compute.device = device;
  Run cold = run_once(table, columns, options);
  std::vector<Json> warm(kWarmRuns);
  std::ranges::generate(warm, [&] { return run_once(table, columns, options).seconds; });
  std::ranges::sort(warm, {}, [](const Json& seconds) { return seconds.at("fit").get<double>(); });
  return {std::move(cold), warm[kWarmRuns / 2]};
}

/// NaN if either has one where the other does not.
Json agreement(const Run& a, const Run& b) {
  const auto widen = [](double& worst, double gap) { worst = std::isnan(worst) || gap <= worst ? worst : gap; };
  double means = 0;
  double probabilities = 0;
  for (size_t j = 0; j < a.model.summary().coefficients.size(); ++j) {
    const Coefficient& first = a.model.summary().coefficients[j];
    widen(means, std::fabs(first.mean - b.model.summary().coefficients[j].mean) / first.sd);
  }
  for (size_t r = 0; r < a.predictions.p.size(); ++r) {
    if (!std::isnan(a.predictions.p[r]) || !std::isnan(b.predictions.p[r]))
      widen(probabilities, std::fabs(a.predictions.p[r] - b.predictions.p[r]));
  }
  return {{"means_in_sds", means},
          {"log_evidence", std::fabs(a.model.summary().log_evidence - b.model.summary().log_evidence)},
          {"probabilities", probabilities}};
}

std::string as_text(const Json& report, const std::vector<Timing>& timings) {
  std::string text = fmt::format("{} rows, {} coefficients, {} draws by {}\n\n{:<14}", report["rows"].dump(),
                                 report["coefficients"].dump(), report["draws"].dump(),
                                 report["method"].get<std::string>(), "milliseconds");
  for (const Timing& timing : timings) {
    for (const char* state : {"cold", "warm"})
      text += fmt::format("{:>14}", timing.cold.model.summary().device + " " + state);
  }
  text += timings.size() == 2 ? fmt::format("{:>16}\n", "warm speed-up") : "\n";
  for (const auto& stage : timings[0].warm.items()) {
    text += fmt::format("{:<14}", stage.key() == "log_weights" ? "  log weights" : stage.key());
    for (const Timing& timing : timings) {
      for (const Json* seconds : {&timing.cold.seconds, &timing.warm})
        text += fmt::format("{:>14.1f}", 1e3 * seconds->at(stage.key()).get<double>());
    }
    const double other = timings.back().warm.at(stage.key());
    text += timings.size() == 2 && other > 0 ? fmt::format("{:>15.1f}x\n", stage.value().get<double>() / other) : "\n";
  }
  if (timings.size() < 2) return text;
  const Json& gaps = report["agreement"];
  return text + fmt::format("\nlargest differences: means {:.2g} sds, log evidence {:.2g}, probabilities {:.2g}\n",
                            gaps["means_in_sds"].get<double>(), gaps["log_evidence"].get<double>(),
                            gaps["probabilities"].get<double>());
}

/// CUDA starts only once in a process, so the cold line is the warm one plus the start that was measured.
std::string chart(const Arguments& arguments, const std::vector<Timing>& largest) {
  std::vector<double> sizes;
  std::vector<std::vector<double>> seconds(largest.size());
  for (size_t rows = arguments.bench_rows; rows >= 100 || sizes.empty(); rows /= 3) {
    const Table table = sizes.empty() ? Table{} : generate(rows, arguments.bench_columns, arguments.fit);
    for (size_t k = 0; k < largest.size(); ++k) {
      const std::string& device = largest[k].cold.model.summary().device;
      seconds[k].push_back(
          (sizes.empty() ? largest[k].warm : time_device(table, arguments.columns, arguments.fit, device).warm)
              .at("fit"));
    }
    sizes.push_back(static_cast<double>(rows));
  }
  std::vector<std::string> names{"cpu"};
  if (largest.size() == 2) {
    names.insert(names.end(), {"cuda, warm", "cuda, with its start-up"});
    const double start = std::max(largest[1].cold.seconds.at("fit").get<double>() - seconds[1][0], 0.0);
    for (double& time : seconds.emplace_back(std::vector(seconds[1]))) time += start;
  }
  Axis time{"seconds to fit", HUGE_VAL, 0, true};
  for (const std::vector<double>& line : seconds)
    time = {time.title, std::min(time.low, std::ranges::min(line) / 2), std::max(time.high, std::ranges::max(line) * 4),
            true};
  Plot plot({fmt::format("rows of {} columns", arguments.bench_columns), sizes.back() / 1.3, sizes.front() * 1.3, true},
            time, 640, 400);
  for (size_t k = 0; k < names.size(); ++k) {
    size_t wins = 0;
    while (k > 0 && wins < sizes.size() && seconds[k][wins] < seconds[0][wins]) ++wins;
    plot.key(names[k] + (k == 0      ? ""
                         : wins == 0 ? ": slower here"
                                     : fmt::format(": faster from {:.0f} rows", sizes[wins - 1])),
             kColours[k]);
    plot.line(sizes, seconds[k], kColours[k]);
    for (size_t i = 0; i < sizes.size(); ++i) plot.dot(sizes[i], seconds[k][i], kColours[k]);
  }
  return plot.svg("Time to fit against the number of rows");
}

}  // namespace

ExitStatus run_bench(Arguments& arguments, Terminal& terminal) {
  const std::string wanted =
      std::exchange(arguments.fit.compute.device, "cpu");  // CUDA must not start before its cold run
  arguments.fit.compute = terminal.watch(arguments.compute());
  validate(arguments.fit);
  std::optional<GuardedFile> chart_file;
  if (!arguments.chart.empty()) chart_file.emplace(arguments.chart, std::vector<std::string>());
  Table table;
  if (arguments.data.paths.empty()) {
    table = generate(arguments.bench_rows, arguments.bench_columns, arguments.fit);
    arguments.columns.target = "y";
  } else {
    const Source source(reading_for_fit(arguments));
    source.naming_errors([&] { table = read_table(source, arguments.columns, arguments.compute(), terminal); });
  }

  std::vector<Timing> timings{time_device(table, arguments.columns, arguments.fit, "cpu")};
  std::string gpu_problem;
  try {
    if (wanted != "cpu")
      timings.push_back(time_device(table, arguments.columns, arguments.fit, wanted == "auto" ? "cuda" : wanted));
  } catch (const Error&) {
    if (wanted != "auto" || devices().back().usable) throw;
    gpu_problem = devices().back().problem;
  }

  if (chart_file) chart_file->write(chart(arguments, timings));
  if (chart_file) chart_file->commit();

  const Summary& summary = timings[0].cold.model.summary();
  Json report{{"rows", summary.rows},     {"coefficients", summary.coefficients.size()},
              {"draws", summary.draws},   {"method", summary.method},
              {"devices", Json::array()}, {"speed_up", nullptr},
              {"agreement", nullptr}};
  for (const Timing& timing : timings) {
    const Summary& own = timing.cold.model.summary();
    report["devices"].push_back({{"device", own.device},
                                 {"kernel", own.kernel},
                                 {"precision", own.precision},
                                 {"cold", timing.cold.seconds},
                                 {"warm", timing.warm}});
  }
  if (timings.size() == 2) {
    for (const char* stage : {"fit", "predict"})
      report["speed_up"][stage] = timings[0].warm[stage].get<double>() / timings[1].warm[stage].get<double>();
    report["agreement"] = agreement(timings[0].cold, timings[1].cold);
  }
  terminal.clear();
  arguments.json ? print_json(report) : print(as_text(report, timings));
  if (!gpu_problem.empty()) terminal.notice("no GPU was timed: " + gpu_problem);
  return status_of(timings[0].cold.model, "the fit", terminal);
}

}  // namespace logis::cli
