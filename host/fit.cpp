// A fit from end to end: check, scale, infer, summarise.
#include "logis/fit.hpp"

#include "host/inference/ladder.hpp"
#include "host/inference/row_space.hpp"
#include "host/messages.hpp"
#include "host/model/checks.hpp"
#include "host/model/design.hpp"
#include "host/model/learning.hpp"
#include "host/model/views.hpp"
#include "host/posterior/coefficients.hpp"
#include "host/posterior/loo.hpp"
#include "logis/devices.hpp"

namespace logis {
namespace host {
namespace {

double planned_draws(const FitOptions& options) {
  return options.draws ? static_cast<double>(*options.draws) : 1.6 * options.ess;
}

void require_room(size_t rows, size_t coefficients, const FitOptions& options) {
  const auto width = static_cast<double>(coefficients);
  const double sampled =
      options.prior.family == PriorFamily::normal ? std::min(width, static_cast<double>(rows)) : width;
  const double matrices = 8 * sampled * (14 * sampled + (sampled < width ? 4 * width : 0));
  const double draws = planned_draws(options) * (4 * width + (options.draws ? 4 : 24) * sampled + 64);
  require_memory(matrices + draws,
                 fmt::format("a fit of {} coefficients with {:.0f} draws", coefficients, planned_draws(options)),
                 options.compute);
}

Work work_of(const kernels::Rows& rows, const FitOptions& options) {
  constexpr double kPassesInDouble = 6 * 4;
  constexpr double kLooCost = 12;
  const auto width = static_cast<double>(rows.width());
  constexpr double kRowsLikeADraw = 300;  // making, weighing and summarising a draw costs as much as this many rows
  const auto count = static_cast<double>(rows.count);
  const double couples = options.method == Method::laplace ? 0 : planned_draws(options) / 2;
  return {(count + kRowsLikeADraw) * (couples * (options.loo ? kLooCost : 1) + kPassesInDouble * width / 2), width,
          8 * count * width, 30};
}

void add_notices(const Inference& inference, const Problem& problem, const std::vector<std::string>& names,
                 Summary& summary) {
  const auto named = [&](const std::vector<Index>& indices, bool with_intercept) {
    std::vector<std::string> list;
    for (const Index j : indices) {
      if (with_intercept || indices.size() == 1 || names[to_size(j)] != kInterceptName)
        list.push_back(names[to_size(j)]);
    }
    return quote_list(list);
  };
  std::vector<std::string>& notices = summary.notices;
  const Identification& found = inference.identification;
  if (names.size() > summary.rows) {
    notices.push_back(
        fmt::format("there are more coefficients ({}) than rows ({}), so the prior decides much of the posterior",
                    names.size(), summary.rows));
  }
  if (!found.dependent.empty()) {
    notices.push_back(fmt::format("linearly dependent columns: {}; only the prior tells their coefficients apart",
                                  named(found.dependent, true)));
  }
  if (!found.separating.empty()) {
    notices.push_back(fmt::format("the outcome is separated by {}; only the prior keeps such coefficients finite",
                                  named(found.separating, false)));
  }
  if (!found.pivots.empty() && problem.prior.df <= 2) {
    notices.emplace_back("under this prior those coefficients may have no mean or sd; use their medians and intervals");
  }
  if (problem.jitter > 0) {
    notices.push_back(fmt::format(
        "the curvature is nearly singular, so the proposal has a jitter of {:g} times its diagonal", problem.jitter));
  }
  if (problem.options.compute.kernel == Kernel::fused && summary.kernel != "fused" && summary.method != "laplace") {
    notices.emplace_back(
        "the fused kernel needs mixed precision, at most 256 coefficients and compute capability 8.0, so cuBLAS did "
        "the work");
  }
}

void add_loo_notice(const Loo& loo, Summary& summary) {
  if (loo.high_k_rows.empty()) return;
  std::string rows;
  for (size_t i = 0; i < std::min<size_t>(loo.high_k_rows.size(), 10); ++i)
    rows += fmt::format("{}{}", i == 0 ? "" : ", ", loo.high_k_rows[i]);
  summary.notices.push_back(fmt::format("LOO is optimistic for {} with Pareto k over {:.2f}: {}{}",
                                        count_of(loo.high_k_rows.size(), "row"), loo.pareto_k_limit, rows,
                                        loo.high_k_rows.size() > 10 ? ", ..." : ""));
}

/// `state` comes with its encoding, and with what the summary says of the table.
Model fit_rows(kernels::Rows rows, std::shared_ptr<ModelState> state, RowNumbers numbers, const FitOptions& options,
               const void* on_device, const Stopwatch& total) {
  const std::vector<std::string> names = state->encoding.coefficient_names();
  const Work work = work_of(rows, options);
  const int device = choose_device(options.compute, work, on_device);
  const Compute trimmed = trim_threads(options.compute, work);
  std::vector<std::string> notices = state->summary.notices;
  const size_t rows_dropped = state->summary.rows_dropped;

  report(options.compute, "scaling the columns", 0);
  std::unique_ptr<kernels::Backend> beside_rows = make_backend(trimmed, rows.on_device ? device : kCpu);
  const kernels::Survey survey = beside_rows->survey(rows, {});
  require_sound_rows(survey, *beside_rows, rows, state->encoding, numbers);
  if (survey.outcome.has_fractional_weight) {
    notices.emplace_back(
        "some weights are fractions; weights are frequencies, so the posterior is as narrow as for that many rows");
  }
  ScaledPrior scaled =
      scale_columns(survey, Surveyor::of(*beside_rows, rows), names, state->encoding.intercept, options, notices);
  scaled.scaling.apply(rows);
  state->scaling = scaled.scaling;
  state->prior = scaled.prior;
  state->fingerprint = fingerprint(survey.outcome, numbers);

  const bool wide = rows.width() > rows.count;
  std::optional<RowSpace> row_space;
  if (wide && scaled.prior.is_normal()) row_space.emplace(*beside_rows, rows, scaled.prior);
  beside_rows.reset();
  Problem problem = row_space ? Problem(row_space->rows(), IndependentPrior::standard_normal(to_index(rows.count)),
                                        row_space->reach(), options, device, trimmed.threads)
                              : Problem(rows, scaled.prior, scaled.reach, options, device, trimmed.threads);
  problem.seconds.prepare = total.seconds();
  Inference inference = infer(problem, !wide);

  Stopwatch stage;
  if (row_space) row_space->expand(problem, inference.sample);
  state->sample = std::move(inference.sample);
  state->mode_log_likelihood = inference.mode_log_likelihood;
  Summary& summary = state->summary = std::move(inference.summary);
  const Outcome& outcome = state->encoding.outcome;
  summary.rows = rows.count;
  summary.rows_dropped = rows_dropped;
  summary.target = outcome.column;
  if (outcome.trials.empty()) summary.positive = outcome.positive;
  if (outcome.trials.empty() && !outcome.negative.empty()) summary.negative = outcome.negative;
  summary.seed = options.seed;
  summary.draws = to_size(state->sample.count());
  summary.log_evidence += survey.outcome.log_binomial;
  summary.log_evidence_laplace += survey.outcome.log_binomial;
  summary.notices.insert(summary.notices.begin(), notices.begin(), notices.end());
  add_notices(inference, problem, names, summary);
  set_laplace_moments(*state, inference.laplace, row_space ? &*row_space : nullptr, problem.threads);
  summary.coefficients = summarise_coefficients(*state, names, problem.threads);
  problem.seconds.summarise = stage.lap();

  if (options.loo) {
    add_loo_notice(
        summary.loo.emplace(cross_validate(problem.backend(), rows, state->sample, numbers, options.compute)), summary);
    problem.seconds.loo = stage.lap();
  }
  problem.seconds.total = total.seconds();
  summary.seconds = problem.seconds;
  return Model(std::move(state));
}

}  // namespace
}  // namespace host

Model fit(const Data& data, const FitOptions& options) {
  const host::Stopwatch total;
  validate(options);
  const size_t columns = data.features.columns;
  const size_t width = columns + (options.intercept ? 1 : 0);
  if (data.features.rows == 0) host::refuse("there are no rows to fit");
  if (data.outcome.data == nullptr) host::refuse("a fit needs the outcomes");
  if (width == 0 || width > kMaxCoefficients)
    host::refuse("a model needs from 1 to {} coefficients, not {}", kMaxCoefficients, width);
  if (!data.names.empty() && data.names.size() != columns)
    host::refuse("there are {} names for {} features", data.names.size(), columns);
  host::require_room(data.features.rows, width, options);

  std::vector<std::string> names = data.names;
  while (names.size() < columns) names.push_back(fmt::format("V{}", names.size() + 1));
  auto state = std::make_shared<ModelState>();
  state->encoding = host::Encoding::of_numbers(names, options.intercept);
  const auto role = [](const VectorView& view, const char* name) { return view.data != nullptr ? name : ""; };
  state->encoding.outcome = {data.labels.target,          data.labels.positive,          data.labels.negative,
                             role(data.trials, "trials"), role(data.weights, "weights"), role(data.offset, "offset")};
  return host::fit_rows(host::rows_of(data, options.intercept), std::move(state), {}, options,
                        host::device_pointer(data), total);
}

Model fit(Table table, const TableOptions& columns, const FitOptions& options) {
  const host::Stopwatch total;
  validate(options);
  host::Learnt learnt = host::learn_encoding(table, columns, options);
  host::require_room(table.rows, static_cast<size_t>(learnt.encoding.coefficient_count()), options);
  auto state = std::make_shared<ModelState>();
  state->encoding = std::move(learnt.encoding);
  state->summary.notices = std::move(learnt.notices);
  state->summary.rows_dropped = learnt.rows_dropped;

  const host::RowNumbers numbers{0, learnt.kept};
  host::Design design(table, state->encoding, host::Design::Unscorable::refuse, numbers);
  kernels::Rows rows = design.features();
  design.add_outcome(rows.outcome);
  return host::fit_rows(std::move(rows), state, numbers, options, nullptr, total);
}

}  // namespace logis
