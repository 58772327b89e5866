#include "host/api/multilevel_fit.hpp"

#include <numeric>

#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/multilevel/ladder.hpp"
#include "host/posterior/coefficients.hpp"
#include "host/posterior/group_notices.hpp"
#include "host/posterior/loo.hpp"
#include "host/posterior/varying_rows.hpp"
#include "host/posterior/verdict.hpp"
#include "host/rows/local_rows.hpp"
#include "logis/fit.hpp"

namespace logis::host {
namespace {

constexpr double kDrawsPerEssWithScales = 4;  // with those that adjust the proposal
constexpr double kPairsLikeAGroupedPair = 3;  // it is in float, and not mirrored
constexpr double kUsualNodes = 6;
constexpr double kCopiesOfRows = 3;
constexpr double kCopiesOfEffects = 2;

Work work_of(const Arrangement& model, const FitOptions& options) {
  const kernels::GroupedLayout& layout = model.rows.layout;
  const double draws = options.draws ? static_cast<double>(*options.draws) : kDrawsPerEssWithScales * options.ess;
  const double rows = static_cast<double>(model.rows.count()) * std::pow(kUsualNodes, layout.effects);
  return {
      kPairsLikeAGroupedPair * draws * (rows + kRowsLikeADraw), static_cast<double>(layout.features + layout.slots),
      sizeof(double) * (static_cast<double>(model.rows.cells.size()) + draws * static_cast<double>(layout.parameters)),
      kCallsInSampling};
}

/// Sets the scalings and the prior, and returns which coefficients keep that prior whatever is learnt.
std::vector<bool> standardise_columns(RowSource& rows, const kernels::ColumnStatistics& statistics,
                                      const FitOptions& options, ModelState& state, Multilevel& multilevel) {
  const Encoding& encoding = state.encoding;
  const DesignColumns layout(encoding);
  const std::vector<std::string> names = encoding.coefficient_names();
  const std::vector<ColumnSpread> spreads =
      measure_columns(std::span(statistics.columns).first(layout.first_effect.back()), rows, encoding.design_names(),
                      options, state.summary.notices);
  PriorOptions wanted = options.prior;
  if (wanted.learn_scale) wanted.scale = 1;
  const ScaledPrior scaled =
      scale_columns(std::span(spreads).first(layout.coefficients), names, encoding.intercept, wanted);
  state.scaling = scaled.scaling;
  state.scaling.lower_terms = lower_terms(encoding);
  state.prior = scaled.prior;

  std::vector<bool> has_own_prior(names.size());
  has_own_prior[0] = encoding.intercept;
  for (const CoefficientPrior& named : wanted.coefficients)
    has_own_prior[to_size(std::ranges::find(names, named.name) - names.begin())] = true;
  for (const bool is_own : has_own_prior) multilevel.has_learnt_prior.push_back(wanted.learn_scale && !is_own);
  for (const LearntScale& scale : learnt_scales(encoding, multilevel.priors)) {
    if (scale.kind != LearntScale::smooth) continue;
    for (size_t j = encoding.first_coefficient(scale.index); j < encoding.first_coefficient(scale.index + 1); ++j) {
      if (has_own_prior[j]) refuse("{}: the prior on {} is learnt", option("coefficient-prior"), quote(names[j]));
      state.scaling.centre[j] = 0;
      state.scaling.scale[j] = state.prior.scale[to_index(j)] = 1;
      multilevel.has_learnt_prior[j] = true;
    }
  }

  const bool is_raw = wanted.scaling == PriorScaling::none;
  const ColumnSpread* spread = spreads.data() + layout.coefficients;
  for (const Grouping& grouping : encoding.groupings) {
    for (const VaryingPart& part : grouping.parts) {
      for (size_t a = 0; a < encoding.effect_count(part); ++a, ++spread) {
        multilevel.columns.centre.push_back(part.intercept && part.is_correlated && a > 0 && !is_raw ? spread->centre
                                                                                                     : 0);
        multilevel.columns.scale.push_back(is_raw ? 1 : spread->scale);
      }
    }
  }
  ColumnScales all = state.scaling;
  append(all.centre, multilevel.columns.centre);
  append(all.scale, multilevel.columns.scale);
  all.centre.resize(statistics.columns.size(), 0);
  all.scale.resize(statistics.columns.size(), 1);
  rows.standardise(all);
  return has_own_prior;
}

void keep_draws(MultilevelInference& found, ModelState& state, Multilevel& multilevel) {
  multilevel.hyperparameters = std::move(found.hyperparameters);
  if (found.kept.empty()) return;
  Sample& sample = state.sample;
  const auto count = std::ssize(found.kept);
  multilevel.hyperparameters = Matrix(multilevel.hyperparameters(found.kept, Eigen::all));
  std::map<Index, Index> renumbered;
  std::vector<Index> ancestors;
  for (const Index s : found.kept)
    ancestors.push_back(renumbered.try_emplace(sample.ancestors[to_size(s)], renumbered.size()).first->second);
  sample = {sample.centre, sample.deviations(found.kept, Eigen::all),
            Vector::Constant(count, 1 / static_cast<double>(count)), std::move(ancestors)};
  const Eigen::RowVectorXf means = found.effects.colwise().mean();
  found.effects.rowwise() -= means;
  multilevel.set_effects(means.cast<double>(), std::move(found.effects));
}

void add_grouped_loo(const FetchedRows& design, kernels::Backend& backend, const Compute& compute, ModelState& state) {
  const DesignColumns layout(state.encoding);
  const kernels::Rows all = design.view();
  const auto columns = [&](size_t first, size_t end) {
    std::vector<size_t> chosen(end - first);
    std::iota(chosen.begin(), chosen.end(), first);
    return all.select(chosen);
  };
  std::vector<GroupIndex> levels(state.encoding.groupings.size());
  std::vector<size_t> indices;
  for (size_t r = 0; r < all.count; ++r) {
    const double* row = &design.features[r * design.width];
    for (size_t g = 0; g < levels.size(); ++g)
      levels[g].of_row.push_back(static_cast<std::uint32_t>(row[layout.level(g)]));
    indices.push_back(static_cast<size_t>(row[layout.row_number()]) - 1);
  }
  kernels::Rows features = columns(0, layout.coefficients);
  if (state.encoding.outcome.weights.empty()) features.outcome.weights = {};
  for_varying_rows(state, features, columns(layout.coefficients, layout.first_effect.back()), levels, 1,
                   [&](const kernels::Rows& whole, size_t /*first*/) {
                     LocalRows rows(whole, {0, indices});
                     rows.start(on_cpu(compute), {});
                     add_loo(rows, backend, compute, state);
                   });
}

}  // namespace

void require_multilevel_options(size_t rows, const Encoding& encoding, const FitOptions& options) {
  if (options.method == Method::laplace || options.method == Method::prior)
    refuse("{} cannot learn {}; use auto, is or smc",
           option("method", kMethodNames.at(static_cast<size_t>(options.method))),
           quote(hyperparameter_names(encoding, scale_priors(options.prior))[0]));
  const auto effects = static_cast<double>(grouping_places(encoding).back().first_effect);
  const auto cells = static_cast<double>(rows * (encoding.design_names().size() + kernels::GroupedLayout::fields));
  require_memory(
      kCopiesOfRows * sizeof(double) * cells +
          kCopiesOfEffects * sizeof(float) * effects * static_cast<double>(kept_draw_count(effects + 1, options)),
      fmt::format("this model of {} rows, which must all be in memory,", rows), options.compute);
}

void find_multilevel_posterior(RowSource& rows, const kernels::ColumnStatistics& statistics, const FitOptions& options,
                               const Stopwatch& total, ModelState& state) {
  const Encoding& encoding = state.encoding;
  Summary& summary = state.summary;
  const auto multilevel = std::make_shared<Multilevel>(Multilevel{scale_priors(options.prior)});
  state.multilevel = multilevel;
  const std::vector<bool> has_own_prior = standardise_columns(rows, statistics, options, state, *multilevel);
  FetchedRows design = rows.fetch({}, 1);
  add_grouping_notices(design, encoding, summary.notices);
  Arrangement model(design, encoding, learnt_scales(encoding, multilevel->priors), state.prior, has_own_prior,
                    thread_count(options.compute.threads));
  if (!options.loo) design = {};
  require_memory(matrix_bytes(static_cast<double>(model.parameters())),
                 fmt::format("a fit of {} coefficients and effects", model.parameters()), options.compute);

  const Work work = work_of(model, options);
  const Compute compute = trim_threads(options.compute, work);
  const std::unique_ptr<kernels::Backend> backend =
      make_backend(compute, choose_device(compute, work, rows.device_pointer()));
  Problem problem(model.parameters() + model.hyperparameters, options, compute.threads);
  problem.seconds.prepare = total.seconds();
  MultilevelInference found = infer(problem, model, *backend);

  Stopwatch stage;
  const std::vector<std::string> names = encoding.coefficient_names();
  describe(found.inference, problem, names, summary);
  summary.log_evidence = found.inference.result.log_evidence + statistics.outcome.log_binomial;
  summary.log_evidence_laplace = NAN;
  state.sample = std::move(found.inference.result.sample);
  summary.coefficients = summarise_coefficients(state, names, problem.threads);
  const Matrix reported = reported_hyperparameters(encoding, *multilevel, found.hyperparameters);
  for (Index k = 0; const std::string& name : hyperparameter_names(encoding, multilevel->priors))
    summary.hyperparameters.push_back(summarise_values(name, state.sample, reported.col(k++)));
  for (const Grouping& grouping : encoding.groupings)
    summary.groupings.push_back({grouping.name(), grouping.levels.size(), encoding.effect_count(grouping)});
  keep_draws(found, state, *multilevel);
  problem.seconds.summarise = stage.lap();

  if (options.loo) {
    encoding.groupings.empty() ? add_loo(rows, *backend, options.compute, state)
                               : add_grouped_loo(design, *backend, options.compute, state);
    problem.seconds.loo = stage.lap();
  }
  problem.seconds.checks = backend->check_seconds() + rows.check_seconds();
  problem.seconds.total = total.seconds();
  summary.seconds = problem.seconds;
}

}  // namespace logis::host
