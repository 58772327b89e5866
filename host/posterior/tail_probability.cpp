#include "logis/tail.hpp"

#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/design/design.hpp"
#include "host/inference/expectation.hpp"
#include "host/inference/rare_event.hpp"
#include "host/posterior/model_state.hpp"
#include "host/rows/arrays.hpp"
#include "host/rows/local_rows.hpp"
#include "logis/fit.hpp"
#include "logis/predictor.hpp"

namespace logis {
namespace {

using namespace host;

constexpr size_t kDrawsToJudge = 1000;         // with fewer, a high Pareto k is mostly noise
constexpr double kLargestCountingError = 0.1;  // relative
constexpr double kLogLikelihoodRounding = 1e-6;
constexpr double kRelativeLogLikelihoodRounding = 1e-10;

[[noreturn]] void refuse_other_data(std::string_view how) {
  refuse("these are not the data that the model was fitted to: {}", how);
}

/// The fingerprint covers the outcomes, and the log-likelihood at the mode covers the features.
void require_training_rows(const ModelState& state, const Problem& problem, const CheckedRows& checked) {
  const kernels::OutcomeSums& outcome = checked.statistics.outcome;
  if (outcome.rows != state.summary.rows)
    refuse_other_data(fmt::format("they have {} usable rows, not {}", outcome.rows, state.summary.rows));
  if (checked.fingerprint() != state.fingerprint) refuse_other_data("the outcomes or the order of the rows differ");
  const Vector mode = state.scaling.standardised(to_vector(state.laplace_mode));
  const double found = problem.likelihood().evaluate(span_of(mode))[0];
  if (!(std::fabs(found - state.mode_log_likelihood) <
        kLogLikelihoodRounding + kRelativeLogLikelihoodRounding * std::fabs(found)))
    refuse_other_data("the features differ");
}

void require_mode(const ModelState& state) {
  if (state.multilevel)
    refuse("a rare tail cannot be found for a model that learns {}; prediction's {} counts the draws",
           quote(state.summary.hyperparameters[0].name), option("below"));
  if (state.laplace_mode.empty())
    refuse("a rare tail needs the posterior's mode, which a fit of so many levels skips; fit again with {}",
           option("method", "smc"));
}

std::vector<Expectation> try_tails(const Model& model, kernels::Rows training, RowNumbers numbers, kernels::Rows points,
                                   const TailOptions& options) {
  const ModelState& state = model.state();
  const FitOptions fit_options{
      .draws = options.draws, .seed = ~options.seed, .compute = options.compute};  // apart from the fit's draws
  validate(fit_options);
  validate(PredictOptions{.below = options.below});
  if (!state.summary.log_evidence_se)
    refuse("a tail probability needs the evidence from sampling; fit again without {}", option("method", "laplace"));
  if (training.count == 0) refuse_other_data("they have no usable rows");
  const auto width = static_cast<double>(training.width());
  const double draws = static_cast<double>(options.draws);
  require_memory(matrix_bytes(width) + sizeof(double) * width * draws,
                 fmt::format("a tail probability from {} draws", options.draws), options.compute);
  const Work work{
      static_cast<double>(points.count) * draws / 2 * (static_cast<double>(training.count) + kRowsLikeADraw), width,
      sizeof(double) * width * static_cast<double>(training.count),
      kCallsInSampling * static_cast<double>(points.count),
      kUsualNewtonPasses * width * width * static_cast<double>(points.count * training.count)};
  LocalRows rows(std::move(training), numbers);
  const int device = rows.start(options.compute, work);
  const CheckedRows checked = rows.check(state.encoding);
  rows.standardise(state.scaling);
  state.scaling.apply(points);
  const Compute for_one_point =
      trim_threads(options.compute, {work.pairs / static_cast<double>(points.count + 1), width});
  Problem problem(rows, state.prior, {}, fit_options, device, for_one_point.threads);
  require_training_rows(state, problem, checked);
  const Laplace laplace = fit_laplace(problem);

  Matrix features(points.width(), points.count);
  std::vector<kernels::Observation> observations(points.count);
  problem.backend().fetch(points, features.data(), observations.data());
  std::vector<Expectation> results;
  for (Index r = 0; r < features.cols(); ++r) {
    const double bound = std::log(options.below) - std::log1p(-options.below) - observations[to_size(r)].offset;
    if (!features.col(r).allFinite() || !std::isfinite(bound)) {
      results.push_back({NAN, NAN, NAN, true});
      continue;
    }
    Expectation& result = results.emplace_back(
        half_space_probability(problem, laplace, features.col(r), bound, options.draws,
                               state.summary.log_evidence - checked.statistics.outcome.log_binomial,
                               state.summary.log_evidence_se.value_or(0)));
    result.reliable = result.reliable && state.summary.reliable.value_or(false);
    if (result.reliable || options.draws < kDrawsToJudge) continue;

    // No Gaussian fits this posterior, but if the event is not rare the model's own draws can count it.
    const Sample& sample = state.sample;
    const Vector logits =
        sample.mirror(sample.deviations.cast<double>() * features.col(r), sample.centre.dot(features.col(r)));
    const Vector inside = (logits.array() < bound).cast<double>();
    const Expectation counted = self_normalised(sample, inside);
    if (counted.reliable && state.summary.reliable == true && counted.se < kLargestCountingError * counted.mean)
      result = counted;
  }
  return results;
}

std::vector<Expectation> tails(const Model& model, const kernels::Rows& training, RowNumbers numbers,
                               const kernels::Rows& points, TailOptions options) {
  return with_fallback(Compute(options.compute), training.device_pointer(),
                       [&](const Compute& compute, const auto& /*notice*/) {
                         options.compute = compute;
                         return try_tails(model, training, numbers, points, options);
                       });
}

}  // namespace

std::vector<Expectation> tail_probabilities(const Model& model, const Table& training, const Table& points,
                                            const TailOptions& options) {
  require_mode(model.state());
  const Encoding& encoding = model.state().encoding;
  for (const Table* table : {&training, &points}) {
    require_shape(*table);
    model.column_needs(names_of(*table));
  }
  std::vector<size_t> kept;
  {
    Design all(training, encoding, {}, {});
    const kernels::OutcomeColumns outcome = all.rows().outcome;
    for (size_t r = 0; r < training.rows; ++r) {
      if (kernels::OutcomeSums::of(outcome.at(r)).trials > 0) kept.push_back(r);
    }
  }
  const Table copy = kept.size() < training.rows ? take_rows(training, kept) : Table{};
  Design used(kept.size() < training.rows ? copy : training, encoding, {.refuses = true}, {0, kept});
  Design at(points, encoding, {}, {});
  return tails(model, used.rows(), {0, kept}, at.features(), options);
}

std::vector<Expectation> tail_probabilities(const Model& model, const Data& training, const Data& points,
                                            const TailOptions& options) {
  const ModelState& state = model.state();
  require_mode(state);
  if (points.memory == Memory::device) refuse("the points must be in host memory");
  return tails(model, rows_for(state.encoding, state.scaling.lower_terms, training), {},
               rows_for(state.encoding, state.scaling.lower_terms, points), options);
}

}  // namespace logis
