#pragma once

#include "cli/tables/writer.hpp"

namespace logis::cli {

/// Everything that the flags can say. Each command reads its own part.
struct Arguments : NamedOptions {
  ReadOptions data;
  PredictOptions predict;
  WriteOptions output;
  std::vector<std::string> models;
  std::vector<std::string> keep;
  std::vector<std::string> totals_by;
  std::vector<std::string> contrasts;
  std::string exposure;
  EffectOptions effects;
  size_t predicted_draws = 0;
  size_t reasons = 0;
  std::string save_draws;
  std::string points;
  std::string chart;
  size_t bench_rows = 100'000;
  size_t bench_columns = 32;
  bool check_devices = false;
  bool groups = false;
  bool sensitivity = false;
  bool methods = false;
  bool expected_only = false;
  bool json = false;
  bool odds_ratios = false;
  bool quiet = false;

  const Compute& compute() const { return fit.compute; }

  double interval() const { return predict.interval.value_or(kUsualInterval); }

  /// Every file that the command reads.
  std::vector<std::string> inputs() const {
    std::vector<std::string> files = models;
    for (const std::vector<std::string>& paths : {data.paths, {points}}) {
      for (DataFile& file : list_files(paths)) files.push_back(std::move(file.path));
    }
    return files;
  }
};

using Command = ExitStatus (*)(Arguments&, Terminal&);

/// Null if help or the version was printed instead.
Command parse_arguments(int argc, char** argv, Arguments& arguments);

ExitStatus run_fit(Arguments& arguments, Terminal& terminal);
ExitStatus run_predict(Arguments& arguments, Terminal& terminal);
ExitStatus run_effects(Arguments& arguments, Terminal& terminal);
ExitStatus run_tail(Arguments& arguments, Terminal& terminal);
ExitStatus run_report(Arguments& arguments, Terminal& terminal);
ExitStatus run_summary(Arguments& arguments, Terminal& terminal);
ExitStatus run_compare(Arguments& arguments, Terminal& terminal);
ExitStatus run_bench(Arguments& arguments, Terminal& terminal);
ExitStatus run_devices(Arguments& arguments, Terminal& terminal);

/// The options for reading a fit's data.
ReadOptions reading_for_fit(const Arguments& arguments);

/// Such as "y = 1".
std::string event_of(const Summary& summary);

/// Opens DATA for one pass with this model, and names the file in any error of `body`.
void read_to_score(const Model& model, Arguments& arguments, Terminal& terminal,
                   const std::function<void(Reader&)>& body);

/// Gives `add` every batch in turn, and returns all the notices.
std::vector<RowNotice> add_batches(Reader& reader, const Arguments& arguments, Terminal& terminal,
                                   const std::function<std::vector<RowNotice>(const Table&)>& add);

void require_some_score(bool has_score, const std::vector<RowNotice>& notices);
void report_rows(const std::vector<RowNotice>& notices, Terminal& terminal);

ExitStatus show_summary(const Model& model, const Arguments& arguments, std::optional<double> read_seconds,
                        Terminal& terminal);

/// Says so, if the model is not to be trusted.
ExitStatus status_of(const Model& model, std::string_view name, Terminal& terminal);

}  // namespace logis::cli
