#include "logis/sampling.hpp"

#include "host/api/distributions.hpp"
#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/inference/expectation.hpp"
#include "host/inference/weights.hpp"
#include "host/posterior/model_state.hpp"
#include "host/posterior/verdict.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

using namespace host;

constexpr size_t kAmpleDraws = 1000;
constexpr double kFloatsPerCoordinate = 8;  // four copies of the points, in double

std::vector<double> apply(const PointFunction& function, std::span<const double> points, size_t size) {
  std::vector<double> values(points.size() / size);
  for (size_t s = 0; s < values.size(); ++s) values[s] = function(points.subspan(s * size, size));
  return values;
}

WeightedDraws weigh(const Distribution& proposal, const SamplingOptions& options, const LogDensity& log_ratio) {
  if (options.draws == 0 || proposal.size == 0 || !proposal.draw)
    refuse("sampling needs at least one draw, and a way to make it");
  require_memory(
      static_cast<double>(options.draws) * kept_draw_bytes(kFloatsPerCoordinate * static_cast<double>(proposal.size)),
      "that many draws", {});
  WeightedDraws result{proposal.size, options.normalised, proposal.draw(options.draws, options.seed)};
  checked(result.points, options.draws * proposal.size, "the proposal's draw");
  result.log_weights = log_ratio(result.points);
  const HostWeights weights = smooth_weights(result.log_weights, options.draws);
  const std::optional<Fault> fault = weights.fault(kLeastEss);
  result.weights = to_std(span_of(weights.normalised));
  result.log_constant = weights.log_mean;
  result.log_constant_se = weights.log_mean_se;
  result.ess = weights.ess;
  result.pareto_k = weights.pareto_k;
  result.reliable = !fault;
  const bool needs_more = weights.efficiency() > kSoundEfficiency && !weights.has_nan && options.draws < kAmpleDraws;
  result.verdict = verdict(
      fault, needs_more ? "Use more draws" : "Use a wider or heavier-tailed proposal, or move it towards the target",
      weights.ess, weights.pareto_k);
  return result;
}

}  // namespace

Expectation expectation(const Model& model, std::span<const double> values) {
  const Sample& sample = model.state().sample;
  Expectation result = self_normalised(sample, checked(values, to_size(sample.count()), "the function"));
  result.reliable = result.reliable && model.summary().reliable.value_or(false);
  return result;
}

Expectation expectation(const Model& model, const PointFunction& function) {
  return expectation(model, apply(function, model.draws().values, model.summary().coefficients.size()));
}

Expectation WeightedDraws::expectation(std::span<const double> values) const {
  const Vector checked_values = checked(values, weights.size(), "the function");
  if (normalised) return plain(log_weights, checked_values, weights.size());
  Expectation result = self_normalised({{}, Batch(weights.size(), 0), to_vector(weights), {}}, checked_values);
  result.reliable = result.reliable && reliable;
  return result;
}

Expectation WeightedDraws::expectation(const PointFunction& function) const {
  return expectation(apply(function, points, size));
}

WeightedDraws importance_sample(const LogDensity& target, const Distribution& proposal,
                                const SamplingOptions& options) {
  if (!target || !proposal.log_density)
    refuse("importance sampling needs the log densities of the target and of the proposal");
  return weigh(proposal, options, [&](std::span<const double> points) {
    const Vector ratios = checked(target(points), options.draws, "the target's log density") -
                          checked(proposal.log_density(points), options.draws, "the proposal's log density");
    return to_std(span_of(ratios));
  });
}

WeightedDraws monte_carlo(const Distribution& target, SamplingOptions options) {
  options.normalised = true;
  return weigh(target, options, [&](std::span<const double>) { return std::vector<double>(options.draws); });
}

}  // namespace logis
