// Leave-one-out for one row by Pareto-smoothed importance sampling, from weighted draws.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/pareto.hpp"
#include "kernels/scalar.hpp"

namespace logis::kernels {

/// Bounds the log of a draw's likelihood over the centre's, so that ratios and their sums stay finite.
inline constexpr double kLogRatioLimit = 600;

/// A draw's inverse likelihood is the row's likelihood at the centre over that at the draw. Leaving the row out
/// multiplies the draw's weight by its inverse likelihood, and it is that ratio which is smoothed.
struct TailEntry {
  double ratio;
  double weight;  ///< The ratio times the likelihood.

  /// A row of weight under one has only that power of its likelihood to leave out.
  LOGIS_HOST_DEVICE static TailEntry of(double weight, double inverse_likelihood, double row_weight) {
    if (row_weight >= 1) return {weight * inverse_likelihood, weight};
    const double ratio = weight * std::pow(inverse_likelihood, row_weight);
    return {ratio, ratio / inverse_likelihood};
  }
};

/// A row's inverse likelihood, as a function of the change in its logit.
class InverseLikelihood {
 public:
  LOGIS_HOST_DEVICE InverseLikelihood(double logit, const Observation& row)
      : logit_(logit), successes_(row.successes), failures_(row.trials - row.successes), central_(log_likelihood(0)) {}

  LOGIS_HOST_DEVICE double operator()(double change) const {
    return std::exp(std::fmin(std::fmax(central_ - log_likelihood(change), -kLogRatioLimit), +kLogRatioLimit));
  }

 private:
  LOGIS_HOST_DEVICE double log_likelihood(double change) const {
    return scalar::log_likelihood(logit_ + change, successes_, failures_);
  }

  double logit_, successes_, failures_, central_;
};

/// For a row whose logit is normal, from the first three cumulants of its log-likelihood.
inline LeftOut normal_left_out(double logit, double variance, const Observation& row, double pareto_k) {
  double slope = 0;
  double curvature = 0;
  const double central = scalar::log_likelihood(logit, row.successes, row.trials - row.successes, slope, curvature) +
                         log_choose(row.trials, row.successes);
  const double p = row.trials > 0 ? (row.successes - slope) / row.trials : 0;
  const double bend = curvature * variance;
  const double pull = slope * slope * variance;
  const double mean = -bend / 2 * (1 + (1 - 6 * p * (1 - p)) * variance / 4);
  const double spread = pull + bend * (bend / 2 - slope * (1 - 2 * p) * variance);
  const auto log_mean_of_power = [&](double k) { return k * (mean + k * (spread - k * pull * bend) / 2); };
  const double left_out = std::min(row.weight, 1.0);
  return {central + log_mean_of_power(1 - left_out) - log_mean_of_power(-left_out), central + log_mean_of_power(1),
          pareto_k};
}

/// Each device finds the largest ratios in its own way, and adds the others here.
struct LeftOutSums {
  double predictive = 0;  ///< Of weight / inverse likelihood, over all the draws.
  double ratios = 0;
  double weights = 0;

  LOGIS_HOST_DEVICE void add(const TailEntry& entry) {
    ratios += entry.ratio;
    weights += entry.weight;
  }

  /// `largest` has the `tail` + 1 entries that were not added, in descending order.
  template <class Entries>
  LOGIS_HOST_DEVICE LeftOut finish(const Entries& largest, size_t tail, double logit, const Observation& row) {
    add(largest[tail]);
    const ParetoTail fit([&](size_t i) { return largest[tail - 1 - i].ratio; }, tail, largest[tail].ratio);
    for (size_t i = 0; i < tail; ++i) {
      const TailEntry entry = largest[tail - 1 - i];
      if (entry.ratio == 0) continue;
      const double smoothed = fit.smoothed(i, entry.ratio);
      add({smoothed, entry.weight * (smoothed / entry.ratio)});
    }
    const double central = scalar::log_likelihood(logit, row.successes, row.trials - row.successes) +
                           log_choose(row.trials, row.successes);
    return {central + std::log(weights) - std::log(ratios), central + std::log(predictive), fit.k()};
  }
};

}  // namespace logis::kernels
