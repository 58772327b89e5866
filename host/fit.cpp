// A fit from end to end: check, scale, infer, summarise.
#include "logis/fit.hpp"

#include "host/inference/ladder.hpp"
#include "host/inference/row_space.hpp"
#include "host/memory.hpp"
#include "host/messages.hpp"
#include "host/model/design.hpp"
#include "host/model/learning.hpp"
#include "host/model/views.hpp"
#include "host/parts/remote_rows.hpp"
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
  const double matrices = matrix_bytes(sampled) + (sampled < width ? 32 * sampled * width : 0);
  const double draws = planned_draws(options) * (4 * width + (options.draws ? 4 : 24) * sampled + 64);
  require_memory(matrices + draws,
                 fmt::format("a fit of {} coefficients with {:.0f} draws", coefficients, planned_draws(options)),
                 options.compute);
}

Work work_of(size_t rows, size_t coefficients, const FitOptions& options) {
  constexpr double kPasses = 6;
  constexpr double kCostOfDouble = 4;
  constexpr double kDoublesInLoo = 250;  // for a couple of draws
  constexpr double kLooCost = 12;
  const auto width = static_cast<double>(coefficients);
  const auto count = static_cast<double>(rows);
  const double couples = options.method == Method::laplace ? 0 : planned_draws(options) / 2;
  return {(count + kRowsLikeADraw) * (couples * (options.loo ? kLooCost : 1) + kPasses * kCostOfDouble * width / 2),
          width, 8 * count * width, 30,
          count * (kPasses * width * width + (options.loo ? kDoublesInLoo * couples : 0))};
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

ModelState state_of(Learnt learnt) {
  ModelState state;
  state.encoding = std::move(learnt.encoding);
  state.summary.notices = std::move(learnt.notices);
  state.summary.rows_dropped = learnt.rows_dropped;
  return state;
}

/// `start` has the encoding, and what the summary says of the table.
Model fit_rows(RowSource& rows, const ModelState& start, const FitOptions& options, int device, const Stopwatch& total,
               const std::string& fallback_notice) {
  auto state = std::make_shared<ModelState>(start);
  const std::vector<std::string> names = state->encoding.coefficient_names();
  const int threads = trim_threads(options.compute, work_of(rows.count(), names.size(), options)).threads;
  std::vector<std::string> notices = state->summary.notices;
  const size_t rows_dropped = state->summary.rows_dropped;

  report(options.compute, "scaling the columns", 0);
  const CheckedSurvey survey = rows.check(state->encoding);
  if (!(survey.outcome.trials > 0)) refuse("there are no rows to fit: every weight or number of trials is zero");
  if (survey.outcome.has_fractional_weight) {
    notices.emplace_back(
        "some weights are fractions; weights are frequencies, so the posterior is as narrow as for that many rows");
  }
  const ScaledPrior scaled = scale_columns(survey, rows, names, state->encoding.intercept, options, notices);
  rows.standardise(scaled.scaling);
  state->scaling = scaled.scaling;
  state->prior = scaled.prior;
  state->fingerprint = survey.fingerprint();

  const bool wide = names.size() > rows.count();
  std::optional<RowSpace> row_space;
  std::optional<LocalRows> small;
  if (wide && scaled.prior.is_normal())
    small.emplace(row_space.emplace(rows.fetch({}, 1), scaled.prior).rows(), RowNumbers{}, options.compute, kCpu);
  Problem problem = small ? Problem(*small, IndependentPrior::standard_normal(to_index(rows.count())),
                                    row_space->reach(), options, device, threads)
                          : Problem(rows, scaled.prior, scaled.reach, options, device, threads);
  problem.seconds.prepare = total.seconds();
  Inference inference = infer(problem, !wide);

  Stopwatch stage;
  if (row_space) row_space->expand(problem, inference.sample);
  state->sample = std::move(inference.sample);
  state->mode_log_likelihood = inference.mode_log_likelihood;
  Summary& summary = state->summary = std::move(inference.summary);
  const Outcome& outcome = state->encoding.outcome;
  summary.rows = rows.count();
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
    add_loo_notice(summary.loo.emplace(cross_validate(rows, problem.backend(), state->sample)), summary);
    problem.seconds.loo = stage.lap();
  }
  for (const std::string& notice : {fallback_notice, rows.fallback_notice()}) {
    if (!notice.empty()) summary.notices.push_back(notice);
  }
  problem.seconds.checks = problem.backend().check_seconds() + rows.check_seconds();
  problem.seconds.total = total.seconds();
  summary.seconds = problem.seconds;
  return Model(std::move(state));
}

/// `on_device` is one of the rows' arrays if they are on a GPU.
Model fit_here(const kernels::Rows& views, RowNumbers numbers, const ModelState& start, FitOptions options,
               const void* on_device, const Stopwatch& total) {
  return with_fallback(Compute(options.compute), on_device, [&](const Compute& compute, const std::string& notice) {
    options.compute = compute;
    const int device = choose_device(compute, work_of(views.count, views.width(), options), on_device);
    LocalRows rows(views, numbers, compute, device);
    return fit_rows(rows, start, options, device, total, notice);
  });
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
  ModelState state;
  state.encoding = host::Encoding::of_numbers(names, options.intercept);
  const auto role = [](const VectorView& view, const char* name) { return view.data != nullptr ? name : ""; };
  state.encoding.outcome = {data.labels.target,          data.labels.positive,          data.labels.negative,
                            role(data.trials, "trials"), role(data.weights, "weights"), role(data.offset, "offset")};
  return host::fit_here(host::rows_of(data, options.intercept), {}, state, options, host::device_pointer(data), total);
}

Model fit(Table table, const TableOptions& columns, const FitOptions& options) {
  const host::Stopwatch total;
  validate(options);
  const int threads = thread_count(options.compute.threads);
  std::vector<size_t> kept;
  const auto profile = [&](const host::ProfileRequest& request) {
    return host::profile_table(table, request, false, threads);
  };
  const auto census = [&](const host::RowFilter& filter, const host::CensusRequest& request) {
    host::Dropped dropped = host::filter_rows(table, filter, kept, threads);
    return host::take_census(table, filter, std::move(dropped), {0, kept}, request, threads);
  };
  table.first_row = 0;
  const ModelState state =
      host::state_of(host::learn_encoding({host::names_of(table), profile, census}, columns, options.intercept));
  const auto width = static_cast<size_t>(state.encoding.coefficient_count());
  host::require_room(table.rows, width, options);
  try {
    require_memory(static_cast<double>(table.rows) * host::Design::bytes_per_row(state.encoding),
                   fmt::format("encoding {} rows as {} coefficients", table.rows, width), options.compute);
  } catch (const Error& error) {
    throw TooManyRows(error.what());
  }

  host::Design design(table, state.encoding, host::Design::Unscorable::refuse, {0, kept});
  kernels::Rows views = design.features();
  design.add_outcome(views.outcome);
  return host::fit_here(views, {0, kept}, state, options, nullptr, total);
}

Model fit(const Parts& parts, const TableOptions& columns, const FitOptions& options) {
  const host::Stopwatch total;
  FitOptions here = options;
  here.compute.device = "cpu";  // the parts have the devices
  validate(here);
  host::RemoteRows rows(parts, columns, options.compute);
  const ModelState state = host::state_of(host::learn_encoding(rows.passes(), columns, options.intercept));
  const auto width = static_cast<size_t>(state.encoding.coefficient_count());
  host::require_room(rows.count(), width, options);
  rows.expect(host::work_of(rows.count(), width, options));
  // With fewer rows than coefficients they are fetched, and a demanded GPU must then be here.
  const bool fetched = width > rows.count() && options.prior.family == PriorFamily::normal;
  if (!fetched) return host::fit_rows(rows, state, options, host::kCpu, total, {});
  return host::with_fallback(options.compute, nullptr, [&](const Compute& compute, const std::string& notice) {
    here.compute = compute;
    rows.standardise({});  // a first try leaves its scaling behind
    return host::fit_rows(rows, state, here, host::choose_device(compute, {}), total, notice);
  });
}

}  // namespace logis
