#include "host/quantiles.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace logis::host {

std::vector<double> values_at_weights(std::span<const double> values, std::span<const double> weights,
                                      std::span<const double> targets) {
  // A histogram finds the bin of each target, and only those bins are sorted.
  constexpr size_t kBins = 1024;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double value : values) {
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  const double gain = (kBins - 1) / (high - low);
  if (!(gain > 0 && gain < HUGE_VAL))
    return std::vector<double>(targets.size(), low);  // NOLINT(modernize-return-braced-init-list)
  std::vector<std::uint16_t> bin(values.size());
  std::vector<double> cumulative(kBins + 1);
  for (size_t i = 0; i < values.size(); ++i) {
    bin[i] = static_cast<std::uint16_t>(std::max(0.0, (values[i] - low) * gain));
    cumulative[bin[i] + size_t{1}] += weights[i];
  }
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());

  std::vector<size_t> target_bin;
  std::vector<char> wanted(kBins);
  for (const double target : targets) {
    const double within = std::min(target, std::nextafter(cumulative.back(), 0.0));
    const auto past = std::upper_bound(cumulative.begin() + 1, cumulative.end() - 1, within);
    target_bin.push_back(static_cast<size_t>(past - cumulative.begin()) - 1);
    wanted[target_bin.back()] = 1;
  }
  std::vector<std::pair<double, size_t>> candidates;
  for (size_t i = 0; i < values.size(); ++i) {
    if (wanted[bin[i]] != 0 && weights[i] > 0) candidates.emplace_back(values[i], i);
  }
  std::sort(candidates.begin(), candidates.end());

  std::vector<double> found(targets.size(), low);
  for (size_t k = 0; k < targets.size(); ++k) {
    double weight = cumulative[target_bin[k]];
    for (const auto& [value, i] : candidates) {
      if (bin[i] != target_bin[k]) continue;
      found[k] = value;
      weight += weights[i];
      if (weight > targets[k]) break;
    }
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
