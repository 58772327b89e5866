// A fit from end to end. Wherever its table is, it flows one way: cells, typed columns, a design, rows, inference, a
// posterior. Arrays join at the rows.
#include "logis/fit.hpp"

#include "host/api/indexed_category.hpp"
#include "host/api/multilevel_fit.hpp"
#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/design/learning.hpp"
#include "host/posterior/coefficients.hpp"
#include "host/posterior/loo.hpp"
#include "host/posterior/record.hpp"
#include "host/posterior/sensitivity.hpp"
#include "host/posterior/verdict.hpp"
#include "host/rows/arrays.hpp"
#include "host/rows/local_table.hpp"
#include "host/rows/remote_rows.hpp"

namespace logis {
namespace host {
namespace {

constexpr double kUsualDrawsPerEss = 1.6;

// Bytes for each coefficient that is sampled.
constexpr double kRowSpaceBytes = 32;  // and for each of all the coefficients
constexpr double kWorkingDrawBytes = 4;
constexpr double kWorkingDrawBytesIfAdaptive = 24;  // the ladder may take several times the planned draws

// In 16-bit products.
constexpr double kCostOfDouble = 4;
constexpr double kCostOfLoo = 12;      // a pair, over that in sampling
constexpr double kDoublesInLoo = 250;  // for a couple of draws, on a GPU

double planned_draws(const FitOptions& options) {
  return options.draws ? static_cast<double>(*options.draws) : kUsualDrawsPerEss * options.ess;
}

bool samples_row_space(size_t rows, size_t coefficients, const FitOptions& options) {
  return coefficients > rows && kernels::PriorShape{options.prior.family}.is_gaussian();
}

bool learns_scales(const Encoding& encoding, const FitOptions& options) {
  return !learnt_scales(encoding, scale_priors(options.prior)).empty();
}

void require_feasible(const LearntEncoding& learnt, const FitOptions& options) {
  const size_t rows = learnt.rows;
  const auto coefficients = static_cast<size_t>(learnt.encoding.coefficient_count());
  if (options.prior.group_scale != PriorOptions{}.group_scale && hyperparameter_names(learnt.encoding, {}).empty())
    refuse("{} needs a term such as (1 | g) or s(x) in {}", option("group-scale"), option("formula"));
  if (learns_scales(learnt.encoding, options)) return require_multilevel_options(rows, learnt.encoding, options);
  const bool reduced = samples_row_space(rows, coefficients, options);
  const auto width = static_cast<double>(coefficients);
  const double sampled = reduced ? static_cast<double>(rows) : width;
  const double matrices = matrix_bytes(sampled) + (reduced ? kRowSpaceBytes * sampled * width : 0);
  const double draw =
      kept_draw_bytes(width) + (options.draws ? kWorkingDrawBytes : kWorkingDrawBytesIfAdaptive) * sampled;
  require_memory(matrices + planned_draws(options) * draw,
                 fmt::format("a fit of {} coefficients with {:.0f} draws", coefficients, planned_draws(options)),
                 options.compute);
}

Work work_of(size_t rows, size_t coefficients, const FitOptions& options) {
  const auto width = static_cast<double>(coefficients);
  const auto count = static_cast<double>(rows);
  const double couples = options.method == Method::laplace ? 0 : planned_draws(options) / 2;
  const double kept = expected_kept_share(count, width, options.compute);
  const double pairs_in_row =
      kept * couples * (options.loo ? kCostOfLoo : 1) + kUsualNewtonPasses * kCostOfDouble * width / 2;
  const double doubles_in_row = kUsualNewtonPasses * width * width + (options.loo ? kDoublesInLoo * couples : 0);
  return {(count + kRowsLikeADraw) * pairs_in_row, width, sizeof(double) * count * width, kCallsInSampling,
          count * doubles_in_row};
}

/// What the summary says of the data.
Summary summary_of(const LearntEncoding& learnt, const kernels::OutcomeSums& sums) {
  if (!(sums.trials > 0)) refuse("there are no rows to fit: every weight or number of trials is zero");
  const Outcome& outcome = learnt.encoding.outcome;
  Summary summary{
      .rows = learnt.rows, .rows_dropped = learnt.rows_dropped, .target = outcome.column, .notices = learnt.notices};
  if (outcome.trials.empty()) summary.positive = outcome.positive;
  if (outcome.trials.empty() && !outcome.negative.empty()) summary.negative = outcome.negative;
  summary.observations = sums.trials;
  if (sums.has_fractional_weight && !outcome.has_survey_weights) {
    summary.notices.push_back(notice(NoticeCode::fractional_weights,
                                     "some weights are fractions; weights are frequencies, so the posterior is as "
                                     "narrow as for that many rows; for a survey's, use {}",
                                     option("survey-weights")));
  }
  return summary;
}

/// What later questions need to know of the columns. An array's have had no other pass.
void keep_column_statistics(std::span<const kernels::ColumnSums> columns, ModelState& state) {
  Encoding& encoding = state.encoding;
  for (const kernels::ColumnSums& column : columns.first(static_cast<size_t>(encoding.coefficient_count())))
    state.column_means.push_back(column.mean);
  for (size_t v = 0; v < encoding.variables.size() && encoding.table_columns.empty(); ++v) {
    const kernels::ColumnSums& column = columns[v + (encoding.intercept ? 1 : 0)];
    encoding.variables[v].range = {column.min, column.max, std::sqrt(column.squares / column.weight),
                                   column.has_inner_value};
  }
}

ModelState find_posterior(RowSource& rows, const LearntEncoding& learnt, const FitOptions& options,
                          const Stopwatch& total) {
  const std::vector<std::string> names = learnt.encoding.coefficient_names();
  const Work work = work_of(rows.count(), names.size(), options);
  const int threads = trim_threads(options.compute, work).threads;
  const bool is_multilevel = learns_scales(learnt.encoding, options);  // its rows go to a device in another form
  int device =
      rows.start(is_multilevel && rows.device_pointer() == nullptr ? on_cpu(options.compute) : options.compute, work);

  report(options.compute, "scaling the columns", 0);
  const CheckedRows checked = rows.check(learnt.encoding);
  ModelState state{.encoding = learnt.encoding,
                   .fingerprint = checked.fingerprint(),
                   .summary = summary_of(learnt, checked.statistics.outcome)};
  keep_column_statistics(checked.statistics.columns, state);
  Summary& summary = state.summary;
  if (is_multilevel) {
    find_multilevel_posterior(rows, checked.statistics, options, total, state);
    return state;
  }
  const ScaledPrior scaled =
      scale_columns(measure_columns(checked.statistics.columns, rows, names, options, summary.notices), names,
                    learnt.encoding.intercept, options.prior);
  rows.standardise(state.scaling = scaled.scaling);
  state.scaling.lower_terms = lower_terms(learnt.encoding);
  state.prior = scaled.prior;

  std::unique_ptr<RowSpace> row_space;
  if (samples_row_space(rows.count(), names.size(), options)) {
    row_space = std::make_unique<RowSpace>(rows.fetch({}, 1), scaled.prior);
    if (!rows.is_at_hand()) device = choose_device(options.compute, {});  // they are here now
  }
  Problem problem = row_space ? row_space->small_problem(options, device, threads)
                              : Problem(rows, scaled.prior, scaled.column_bounds, options, device, threads);
  problem.seconds.prepare = total.seconds();
  Inference inference = infer(problem, row_space.get());

  Stopwatch stage;
  describe(inference, problem, names, summary);
  summary.log_evidence = inference.result.log_evidence + checked.statistics.outcome.log_binomial;
  summary.log_evidence_laplace = inference.laplace.log_evidence + checked.statistics.outcome.log_binomial;
  state.sample = std::move(inference.result.sample);
  state.mode_log_likelihood = inference.laplace.likelihood.value;
  set_laplace_moments(state, inference.laplace.gaussian, row_space.get(), problem.threads);
  summary.coefficients = summarise_coefficients(state, names, problem.threads);
  for (Coefficient& each : summary.coefficients)
    each.mcse = std::hypot(each.mcse, inference.result.computation.thinning.mean * each.sd);
  problem.seconds.summarise = stage.lap();

  if (options.loo) {
    add_loo(rows, problem.backend(), options.compute, state);
    problem.seconds.loo = stage.lap();
  }
  problem.seconds.checks = problem.backend().check_seconds() + rows.check_seconds();
  problem.seconds.total = total.seconds();
  summary.seconds = problem.seconds;
  return state;
}

ModelState fit_rows(RowSource& rows, const LearntEncoding& learnt, const FitOptions& options, const Stopwatch& total) {
  return with_fallback(options.compute, rows.device_pointer(),
                       [&](const Compute& compute, const std::optional<Notice>& told) {
                         FitOptions here = options;
                         here.compute = compute;
                         ModelState state = find_posterior(rows, learnt, here, total);
                         if (const std::optional<Notice> fallback = told ? told : rows.fallback_notice())
                           state.summary.notices.push_back(*fallback);
                         return state;
                       });
}

Model finish(ModelState state, const std::string& formula, const Compute& compute) {
  state.summary.record = {formula, version()};
  complete_record(state);
  state.summary.prior_decides =
      decided_by_prior(state, trim_threads(compute, {static_cast<double>(state.sample.deviations.size()), 1}).threads);
  return Model(std::make_shared<ModelState>(std::move(state)));
}

Model fit_table(EncodableTable& table, const TableOptions& columns, const FitOptions& options, const Stopwatch& total) {
  TypedColumns typed = type_columns(table, columns, options.intercept);
  const LearntEncoding learnt =
      learn_encoding(table, std::move(typed), columns, options.intercept, options.prior.scaling != PriorScaling::none);
  if (const auto indexed = IndexedCategory::find(learnt.encoding, options)) {
    const LearntEncoding stand_in{indexed->stand_in(), learnt.rows, learnt.rows_dropped, learnt.notices};
    require_feasible(stand_in, options);
    const ModelState fitted =
        fit_rows(table.encode(stand_in.encoding), stand_in, indexed->options_for_stand_in(), total);
    return finish(indexed->restore(fitted), columns.formula, options.compute);
  }
  require_feasible(learnt, options);
  return finish(fit_rows(table.encode(learnt.encoding), learnt, options, total), columns.formula, options.compute);
}

}  // namespace
}  // namespace host

Model fit(const Data& data, const FitOptions& options) {
  const host::Stopwatch total;
  validate(options);
  const host::LearntEncoding learnt{host::encoding_of(data, options.intercept), data.features.rows};
  host::require_feasible(learnt, options);
  host::LocalRows rows(host::rows_of(data, options.intercept));
  return host::finish(host::fit_rows(rows, learnt, options, total), "", options.compute);
}

Model fit(Table table, const TableOptions& columns, const FitOptions& options) {
  const host::Stopwatch total;
  validate(options);
  host::LocalTable local(std::move(table), host::LocalTable::Extent::whole, options.compute);
  return host::fit_table(local, columns, options, total);
}

Model fit(const Parts& parts, const TableOptions& columns, const FitOptions& options) {
  const host::Stopwatch total;
  NamedOptions{options}.validate();  // the parts have the devices
  host::RemoteRows remote(parts, columns, options.compute);
  return host::fit_table(remote, columns, options, total);
}

}  // namespace logis
