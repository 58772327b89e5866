#include "host/posterior/sensitivity.hpp"

#include <numbers>

#include "host/base/quantiles.hpp"
#include "host/inference/weights.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"

namespace logis {
namespace host {
namespace {

constexpr Index kSensitivityBins = 128;
constexpr double kOutermostShare = 1.0 / 4000;  // where the usual number of draws would end
constexpr double kWeakerPower = 0.8;

// Sensitivity is at most 0.3 of the log prior's sd, unless the posterior is very skewed. So a few draws can rule it
// out.
constexpr Index kScreeningDraws = 256;
constexpr double kLeastSdOfLogPrior = 0.08;

/// At the first draws, up to a constant. What the model learns is no part of it: only the priors at its top are.
Eigen::ArrayXd log_prior_at(const ModelState& state, Index count) {
  const Sample& sample = state.sample;
  const Prior& prior = state.prior;
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(count);
  for (Index j = 0; j < prior.size(); ++j) {
    if (state.has_learnt_prior(j)) continue;
    const Vector values = count <= sample.stored()
                              ? Vector(sample.deviations.col(j).head(count).cast<double>().array() + sample.centre[j])
                              : sample.column(j);
    sum += ((values.array() - prior.location[j]) / prior.scale[j]).unaryExpr([&](double x) {
      return prior.shape.log_density(x);
    });
  }
  if (!state.multilevel) return sum;
  for (const LearntScale& scale : learnt_scales(state.encoding, state.multilevel->priors)) {
    // The sds are exponential, and the correlations uniform.
    sum -= scale.of(state.multilevel->hyperparameters)
               .topLeftCorner(count, scale.covariance.effects())
               .array()
               .exp()
               .rowwise()
               .sum() /
           scale.covariance.mean_sd();
  }
  return sum;
}

/// The rate at which the cumulative Jensen-Shannon distance grows with the base-2 logarithm of the power. `tilts` is
/// each draw's weight times its centred log prior.
double sensitivity_of(const Vector& values, const Vector& weights, const Vector& tilts) {
  const std::vector<double> ends =
      values_at_weights(span_of(values), span_of(weights), std::array{kOutermostShare, 1 - kOutermostShare});
  if (!(ends[1] > ends[0])) return 0;
  const double gain = kSensitivityBins / (ends[1] - ends[0]);
  Eigen::ArrayXXd bins = Eigen::ArrayXXd::Zero(2, kSensitivityBins + 2);
  for (Index s = 0; s < values.size(); ++s) {
    const auto bin =
        static_cast<Index>(std::fmin(std::fmax((values[s] - ends[0]) * gain + 1, 0), kSensitivityBins + 1));
    bins.col(bin) += Eigen::Array2d(weights[s], tilts[s]);
  }
  Eigen::Array2d below = bins.col(0);
  Eigen::Array2d divergence = Eigen::Array2d::Zero();  // from the left, and from the right
  Eigen::Array2d bound = Eigen::Array2d::Zero();
  for (Index k = 1; k <= kSensitivityBins; ++k) {
    const Eigen::Array2d middle = below + bins.col(k) / 2;
    const Eigen::Array2d shares = Eigen::Array2d(middle[0], 1 - middle[0]).max(kOutermostShare);
    divergence += middle[1] * middle[1] / shares;
    bound += shares;
    below += bins.col(k);
  }
  return std::sqrt(std::numbers::ln2 / 8 * (divergence / bound).maxCoeff());
}

/// Calls `body(index, name, values, sensitivity)` for the coefficients and then the hyperparameters.
template <class Body>
void for_each_sensitivity(const ModelState& state, const Eigen::ArrayXd& log_prior, int threads, const Body& body) {
  const Vector& weights = state.sample.weights;
  const Vector tilts = weights.array() * (log_prior - weights.dot(log_prior.matrix()));
  const Matrix hyperparameters = state.reported_hyperparameters();
  const Summary& summary = state.summary;
  const size_t width = summary.coefficients.size();
  kernels::parallel_for(threads, width + summary.hyperparameters.size(), [&](size_t k) {
    const Vector values = k < width ? state.values_of(to_index(k)) : hyperparameters.col(to_index(k - width));
    body(k, (k < width ? summary.coefficients[k] : summary.hyperparameters[k - width]).name, values,
         sensitivity_of(values, weights, tilts));
  });
}

}  // namespace

std::vector<std::string> decided_by_prior(const ModelState& state, int threads) {
  const Eigen::ArrayXd first = log_prior_at(state, std::min(kScreeningDraws, state.sample.stored()));
  if ((first - first.mean()).square().mean() < kLeastSdOfLogPrior * kLeastSdOfLogPrior) return {};
  std::vector<std::string> names(state.summary.coefficients.size() + state.summary.hyperparameters.size());
  for_each_sensitivity(state, log_prior_at(state, state.sample.count()), threads,
                       [&](size_t k, const std::string& name, const Vector& /*values*/, double sensitivity) {
                         if (sensitivity >= kSensitivityThreshold) names[k] = name;
                       });
  std::erase(names, "");
  return names;
}

}  // namespace host

std::vector<Sensitivity> Model::sensitivity() const {
  const host::Sample& sample = state_->sample;
  const Eigen::ArrayXd log_prior = host::log_prior_at(*state_, sample.count());
  const auto reweighted = [&](double power) {
    const host::Vector log_weights = sample.weights.array().log() + (power - 1) * log_prior;
    return host::smooth_weights(host::span_of(log_weights), host::to_size(sample.stored()));
  };
  const host::HostWeights weaker = reweighted(host::kWeakerPower);
  const host::HostWeights stronger = reweighted(1 / host::kWeakerPower);
  std::vector<Sensitivity> all(summary().coefficients.size() + summary().hyperparameters.size());
  host::for_each_sensitivity(*state_, log_prior, thread_count(0),
                             [&](size_t k, const std::string& name, const host::Vector& values, double sensitivity) {
                               const auto mean = [&](const host::HostWeights& own) {
                                 return own.fault(host::kLeastEss) ? NAN : own.normalised.dot(values);
                               };
                               all[k] = {name,           sensitivity,     sample.weights.dot(values), mean(weaker),
                                         mean(stronger), weaker.pareto_k, stronger.pareto_k};
                             });
  return all;
}

}  // namespace logis
