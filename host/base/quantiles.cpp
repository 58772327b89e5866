#include "host/base/quantiles.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace logis::host {
namespace {

constexpr size_t kBins = 1024;
constexpr size_t kFewEnoughToSort = 200;

struct Members {
  std::vector<double> values, weights;
};

double value_by_sorting(const Members& members, double target) {
  std::vector<size_t> order(members.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return members.values[i]; });
  for (const size_t i : order) {
    if ((target -= members.weights[i]) < 0) return members.values[i];
  }
  return members.values[order.back()];
}

/// By Newton's method, which from below never overshoots.
double normal_quantile_from(double x, double beyond) {
  constexpr int kMostSteps = 60;
  double step = 1;
  for (int steps = 0; std::fabs(step) > 1e-7 && steps < kMostSteps; ++steps) {
    step = (std::erfc(x / std::numbers::sqrt2) / 2 - beyond) * std::sqrt(2 * std::numbers::pi) * std::exp(x * x / 2);
    x += step;
  }
  return x;
}

}  // namespace

double upper_normal_quantile(double beyond) { return normal_quantile_from(0, beyond); }

std::vector<double> normal_slices(size_t count) {
  std::vector<double> slices(count);
  double x = 0;
  for (size_t k = (count + 1) / 2; k < count; ++k) {
    slices[k] = x = normal_quantile_from(x, (static_cast<double>(count - k) - 0.5) / static_cast<double>(count));
    slices[count - 1 - k] = -x;
  }
  return slices;
}

// NOLINTNEXTLINE(misc-no-recursion): a histogram finds the bin of each target, and a crowded bin gets one of its own
std::vector<double> values_at_weights(std::span<const double> values, std::span<const double> weights,
                                      std::span<const double> targets) {
  const auto all = Eigen::ArrayXd::Map(values.data(), std::ssize(values));
  const double low = values.empty() ? HUGE_VAL : all.minCoeff();
  const double gain = values.empty() ? 0 : (kBins - 1) / (all.maxCoeff() - low);
  std::vector<double> found(targets.size(), low);
  if (!(gain > 0 && gain < HUGE_VAL)) return found;
  Eigen::ArrayXi bins(all.size());
  int* bin = bins.data();
  // The bound keeps a NaN, which a damaged model file can hold, inside the histogram.
  for (size_t i = 0; i < values.size(); ++i) bin[i] = static_cast<int>(std::max(0.0, (values[i] - low) * gain));
  std::vector<double> cumulative(kBins + 1);
  for (size_t i = 0; i < values.size(); ++i) cumulative[static_cast<size_t>(bin[i]) + 1] += weights[i];
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());

  std::vector<size_t> target_bin;
  std::vector<Members> members(targets.size());
  std::vector<Members*> members_of(kBins);
  for (size_t k = 0; k < targets.size(); ++k) {
    const double within = std::min(targets[k], std::nextafter(cumulative.back(), 0.0));
    const auto past = std::upper_bound(cumulative.begin() + 1, cumulative.end() - 1, within);
    members_of[target_bin.emplace_back(static_cast<size_t>(past - cumulative.begin()) - 1)] = &members[k];
  }
  for (size_t i = 0; i < values.size(); ++i) {
    Members* wanted = members_of[static_cast<size_t>(bin[i])];
    if (wanted == nullptr || !(weights[i] > 0)) continue;
    wanted->values.push_back(values[i]);
    wanted->weights.push_back(weights[i]);
  }

  for (size_t k = 0; k < targets.size(); ++k) {
    const Members& own = *members_of[target_bin[k]];
    const std::array rest{targets[k] - cumulative[target_bin[k]]};
    if (own.values.empty()) continue;
    found[k] = own.values.size() <= kFewEnoughToSort ? value_by_sorting(own, rest[0])
                                                     : values_at_weights(own.values, own.weights, rest)[0];
  }
  return found;
}

std::vector<double> frequency_quantiles(std::span<const double> values, std::span<const double> frequencies,
                                        std::span<const double> levels) {
  const double total = std::accumulate(frequencies.begin(), frequencies.end(), 0.0);
  const double unit = std::min(1.0, total / static_cast<double>(values.size()));  // for weights that sum to little
  std::vector<double> targets;
  for (const double level : levels) {
    const double before = std::floor(level * (total / unit - 1));
    targets.insert(targets.end(), {(before + 0.5) * unit, (before + 1.5) * unit});
  }
  const std::vector<double> neighbours = values_at_weights(values, frequencies, targets);
  std::vector<double> quantiles;
  for (size_t k = 0; k < levels.size(); ++k) {
    const double position = levels[k] * (total / unit - 1);
    quantiles.push_back(std::lerp(neighbours[2 * k], neighbours[2 * k + 1], position - std::floor(position)));
  }
  return quantiles;
}

}  // namespace logis::host
