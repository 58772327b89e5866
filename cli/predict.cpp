#include <arrow/array.h>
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

void report_progress(const Batch& batch, Terminal& terminal) {
  terminal.progress(fmt::format("{} rows scored", batch.table.first_row + batch.table.rows), batch.done);
}

/// A batch's rows of output, but for their draws.
struct Scored {
  Predictions scores;
  std::vector<Reason> reasons{};
  std::vector<std::shared_ptr<arrow::Array>> typed{};

  /// With the rows from `first` of `draws`, if there are any.
  Finish prepare(Writer& writer, size_t first, size_t count, std::span<const double> draws = {}) const {
    std::vector<std::shared_ptr<arrow::Array>> arrays(typed.size());
    std::ranges::transform(typed, arrays.begin(), [&](const auto& array) {
      return array->Slice(static_cast<std::int64_t>(first), static_cast<std::int64_t>(count));
    });
    std::vector<std::span<const double>> numbers;
    for (const std::vector<double>* column : {&scores.p, &scores.sd, &scores.lower, &scores.upper, &scores.p_below}) {
      if (!column->empty()) numbers.push_back(std::span(*column).subspan(first, count));
    }
    for (const Reason& reason : reasons) numbers.push_back(std::span(reason.amounts).subspan(first, count));
    std::vector<double> by_draw(draws.size());
    for (size_t s = 0; s * count < draws.size(); ++s) {
      for (size_t r = 0; r < count; ++r) by_draw[s * count + r] = draws[r * (draws.size() / count) + s];
      numbers.push_back(std::span(by_draw).subspan(s * count, count));
    }
    return writer.prepare(arrays, numbers);
  }
};

void score_rows(const Model& model, Reader& reader, const Arguments& arguments, Terminal& terminal) {
  Selection selection{model.column_needs(reader.names)};
  const size_t draws = arguments.predicted_draws;
  std::vector<OutputColumn> columns;
  for (const std::string& name : arguments.keep) {
    columns.push_back({name, reader.type_of(selection.kept.emplace_back(find_column(reader.names, name)))});
  }
  columns.insert(columns.end(), {{"p"}, {"sd"}});
  if (arguments.predict.interval) columns.insert(columns.end(), {{"lower"}, {"upper"}});
  if (arguments.predict.below) columns.push_back({"p_below"});
  for (size_t k = 1; k <= arguments.reasons; ++k)
    columns.insert(columns.end(), {{fmt::format("reason_{}", k), text_type()}, {fmt::format("amount_{}", k)}});
  for (size_t s = 1; s <= draws; ++s) columns.push_back({fmt::format("draw_{}", s)});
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
    Scored scored{predictor.predict(batch.table, arguments.predict), {}, batch.kept};
    if (arguments.reasons > 0) scored.reasons = predictor.explain(batch.table, arguments.reasons, arguments.predict);
    for (const Reason& reason : scored.reasons) scored.typed.push_back(text_array(reason.column));
    Finish write = draws > 0 || batch.table.rows == 0 ? Finish() : scored.prepare(writer, 0, batch.table.rows);
    return [&, write = std::move(write), scored = std::move(scored)] {
      const Predictions& scores = scored.scores;
      if (arguments.output.path.empty() && isatty(STDOUT_FILENO) != 0) terminal.clear();
      if (write) write();
      if (draws > 0) {  // a whole batch's would not fit in memory
        predictor.draws(batch.table, draws, arguments.predict, [&](size_t first, std::span<const double> values) {
          scored.prepare(writer, first, values.size() / draws, values)();
        });
      }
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

void score_totals(const Model& model, Reader& reader, Arguments& arguments, Terminal& terminal) {
  std::vector<std::string>& by = arguments.totals_by;
  rejoin_names(by, reader.names);
  Totals totals{by[0], arguments.exposure, {by.begin() + 1, by.end()}, !arguments.expected_only};
  std::vector<OutputColumn> columns = text_columns(by);
  columns.insert(columns.end(), {{"rows", nullptr, 17}, {"mean"}, {"sd"}, {"lower"}, {"upper"}});
  if (totals.is_realised) columns.insert(columns.end(), {{"realised_lower"}, {"realised_upper"}});
  Selection selection{totals.column_needs(model, reader.names)};
  Writer writer(arguments.output, columns);
  reader.select(std::move(selection));
  const Predictor predictor(model, Terminal::warn_of_fallback(arguments.compute()), reader.estimated_rows);
  const std::vector<RowNotice> notices = add_batches(reader, arguments, terminal, [&](const Table& table) {
    return predictor.add_totals(table, totals, arguments.predict);
  });

  require_some_score(!totals.groups.empty(), notices);
  std::vector<std::vector<std::string>> labels;
  std::vector<std::vector<double>> numbers;
  for (GroupTotal& total : predictor.summarise(totals, arguments.interval())) {
    labels.push_back(std::move(total.labels));
    numbers.push_back({static_cast<double>(total.rows), total.mean, total.sd, total.lower, total.upper,
                       total.realised_lower, total.realised_upper});
  }
  terminal.clear();
  writer.write_rows(labels, numbers);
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

void require_some_score(bool has_score, const std::vector<RowNotice>& notices) {
  const auto cause = std::ranges::find(notices, NoticeCode::rows_not_scored,
                                       [](const RowNotice& notice) { return notice.cause.code; });
  if (!has_score && cause != notices.end()) refuse("no row could be scored; " + cause->text());
}

void read_to_score(const Model& model, Arguments& arguments, Terminal& terminal,
                   const std::function<void(Reader&)>& body) {
  arguments.data.keep_empty_rows = arguments.data.read_once = true;
  arguments.output.inputs = arguments.inputs();
  const Source source(reading_for(model, arguments.data));
  source.naming_errors([&] {
    const std::unique_ptr<Reader> reader = source.open();
    for (const std::string& notice : reader->notices) terminal.notice(notice);
    body(*reader);
  });
}

std::vector<RowNotice> add_batches(Reader& reader, const Arguments& arguments, Terminal& terminal,
                                   const std::function<std::vector<RowNotice>(const Table&)>& add) {
  std::vector<RowNotice> notices;
  for_each_batch(reader, worker_count(reader, arguments.compute().threads), [&](Batch& batch) -> Finish {
    return [&] {
      merge(notices, add(batch.table));
      merge(notices, batch.notices);
      report_progress(batch, terminal);
    };
  });
  return notices;
}

ExitStatus run_predict(Arguments& arguments, Terminal& terminal) {
  validate(FitOptions{.compute = arguments.compute()});
  const Model model = Model::load(arguments.models[0]);
  read_to_score(model, arguments, terminal, [&](Reader& reader) {
    rejoin_names(arguments.keep, reader.names);
    arguments.totals_by.empty() ? score_rows(model, reader, arguments, terminal)
                                : score_totals(model, reader, arguments, terminal);
  });
  return status_of(model, arguments.models[0], terminal);
}

}  // namespace logis::cli
