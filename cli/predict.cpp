#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/tables/names.hpp"

namespace logis::cli {
namespace {

void report_outcome(const Model& model, const Predictor& predictor, const std::vector<RowNotice>& notices,
                    Terminal& terminal) {
  report_rows(notices, terminal);
  terminal.notice(fmt::format("scored P({}) on {}", event_of(model.summary()), predictor.device()));
}

void require_some_score(bool has_score, const std::vector<RowNotice>& notices) {
  const auto cause = std::ranges::find(notices, NoticeCode::rows_not_scored,
                                       [](const RowNotice& notice) { return notice.cause.code; });
  if (!has_score && cause != notices.end()) refuse("no row could be scored; " + cause->text());
}

void report_progress(const Batch& batch, Terminal& terminal) {
  terminal.progress(fmt::format("{} rows scored", batch.table.first_row + batch.table.rows), batch.done);
}

void score_rows(const Model& model, Reader& reader, Selection selection, const Arguments& arguments,
                Terminal& terminal) {
  std::vector<OutputColumn> columns;
  for (const std::string& name : arguments.keep) {
    columns.push_back({name, reader.type_of(selection.kept.emplace_back(find_column(reader.names, name)))});
  }
  columns.insert(columns.end(), {{"p"}, {"sd"}});
  if (arguments.predict.interval) columns.insert(columns.end(), {{"lower"}, {"upper"}});
  if (arguments.predict.below) columns.push_back({"p_below"});
  Writer writer(arguments.output, columns);
  reader.select(std::move(selection));

  // A long file keeps the cores busy with a piece each; a short one shares them within a piece.
  const int workers = worker_count(reader, arguments.compute().threads);
  Compute compute = arguments.compute();
  compute.threads = std::max(thread_count(compute.threads) / workers, 1);
  if (workers == 1) compute = terminal.watch(compute);
  const Predictor predictor(model, Terminal::warn_of_fallback(compute), reader.estimated_rows);
  std::vector<RowNotice> notices;
  Metrics metrics;
  bool has_score = false;
  for_each_batch(reader, workers, [&](Batch& batch) -> Finish {
    Predictions scores = predictor.predict(batch.table, arguments.predict);
    std::vector<std::span<const double>> numbers{scores.p, scores.sd};
    if (arguments.predict.interval) numbers.insert(numbers.end(), {scores.lower, scores.upper});
    if (arguments.predict.below) numbers.emplace_back(scores.p_below);
    Finish write = writer.prepare(batch.kept, numbers);
    return [&, write = std::move(write), scores = std::move(scores)] {
      if (arguments.output.path.empty() && isatty(STDOUT_FILENO) != 0) terminal.clear();
      write();
      merge(notices, scores.notices);
      merge(notices, batch.notices);
      has_score = has_score || std::ranges::any_of(scores.p, [](double p) { return !std::isnan(p); });
      metrics.add(scores);
      report_progress(batch, terminal);
    };
  });
  require_some_score(has_score, notices);
  writer.commit(terminal);
  report_outcome(model, predictor, notices, terminal);
  if (metrics.count() == 0) return;
  terminal.notice(fmt::format(
      "on {:.10g} outcomes: log loss {:.4g}, Brier score {:.4g}, AUC {}, accuracy {:.4f}", metrics.count(),
      metrics.log_loss(), metrics.brier(),
      std::isnan(metrics.auc()) ? "undefined (one class)" : fmt::format("{:.4f}", metrics.auc()), metrics.accuracy()));
}

void score_totals(const Model& model, Reader& reader, Selection selection, Arguments& arguments, Terminal& terminal) {
  Totals& totals = arguments.totals;
  selection.needs[find_column(reader.names, totals.by)] = ColumnNeed::text;
  if (!totals.exposure.empty()) {
    ColumnNeed& need = selection.needs[find_column(reader.names, totals.exposure)];
    need = std::max(need, ColumnNeed::values);
  }
  const double interval = arguments.predict.interval.value_or(0.9);
  Writer writer(arguments.output,
                {{totals.by, text_type()}, {"rows", nullptr, 17}, {"mean"}, {"sd"}, {"lower"}, {"upper"}});
  reader.select(std::move(selection));
  const Predictor predictor(model, Terminal::warn_of_fallback(arguments.compute()), reader.estimated_rows);
  std::vector<RowNotice> notices;
  for_each_batch(reader, worker_count(reader, arguments.compute().threads), [&](Batch& batch) -> Finish {
    return [&] {
      merge(notices, predictor.add_totals(batch.table, totals, arguments.predict));
      merge(notices, batch.notices);
      report_progress(batch, terminal);
    };
  });

  require_some_score(!totals.groups.empty(), notices);
  std::vector<std::string> groups;
  std::vector<std::vector<double>> numbers(5);
  for (const GroupTotal& total : predictor.summarise(totals, interval)) {
    groups.push_back(total.group);
    const std::array row{static_cast<double>(total.rows), total.mean, total.sd, total.lower, total.upper};
    for (size_t k = 0; k < row.size(); ++k) numbers[k].push_back(row[k]);
  }
  terminal.clear();
  writer.prepare({text_array(groups)}, {numbers.begin(), numbers.end()})();
  writer.commit(terminal);
  report_outcome(model, predictor, notices, terminal);
}

}  // namespace

std::string event_of(const Summary& summary) {
  return summary.positive ? fmt::format("{} = {}", summary.target, *summary.positive) : "success";
}

void report_rows(const std::vector<RowNotice>& notices, Terminal& terminal) {
  for (const RowNotice& notice : notices) terminal.notice(notice.text());
}

ExitStatus run_predict(Arguments& arguments, Terminal& terminal) {
  validate(arguments.predict);
  validate(FitOptions{.compute = arguments.compute()});
  const Model model = Model::load(arguments.models[0]);
  arguments.data.keep_empty_rows = arguments.data.read_once = true;
  arguments.output.inputs = arguments.inputs();
  const Source source(reading_for(model, arguments.data));
  source.naming_errors([&] {
    const std::unique_ptr<Reader> reader = source.open();
    for (const std::string& notice : reader->notices) terminal.notice(notice);
    rejoin_names(arguments.keep, reader->names);
    Selection selection{model.column_needs(reader->names)};
    if (arguments.totals.by.empty()) return score_rows(model, *reader, std::move(selection), arguments, terminal);
    score_totals(model, *reader, std::move(selection), arguments, terminal);
  });
  return status_of(model, arguments.models[0], terminal);
}

}  // namespace logis::cli
