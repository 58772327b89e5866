// Each column's mean, spread and range, and the sums of the outcomes. Sums of two parts merge into the sums of the
// whole.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/rows.hpp"

namespace logis::kernels {

inline constexpr double kLargestCount = 9e15;   // a double holds every whole number up to here
inline constexpr double kLargestOffset = 1e30;  // so that it is a float too

/// The host's `lgamma` writes a global, so threads may not share it.
LOGIS_HOST_DEVICE inline double log_gamma(double x) {
#ifdef __CUDA_ARCH__
  return lgamma(x);
#else
  int sign = 0;
  return lgamma_r(x, &sign);
#endif
}

LOGIS_HOST_DEVICE inline double log_choose(double n, double k) {
  return k == 0 || k == n ? 0 : log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1);
}

/// Rows count by their trials and weights. A cell that is not finite makes `squares` not finite.
struct ColumnSums {
  double weight = 0;
  double mean = 0;
  double squares = 0;  ///< About the mean.
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  bool has_inner_value = false;  ///< False for a column of one or two values.

  LOGIS_HOST_DEVICE void merge(const ColumnSums& other) {
    const double total = weight + other.weight;
    const double share = total > 0 ? other.weight / total : 0;
    const double shift = other.mean - mean;
    mean += shift * share;
    squares += other.squares + shift * weight * share * shift;
    weight = total;
    const double low = std::fmin(min, other.min);
    const double high = std::fmax(max, other.max);
    const auto inner = [&](double value) { return low < value && value < high; };
    has_inner_value |= other.has_inner_value || inner(min) || inner(max) || inner(other.min) || inner(other.max);
    min = low;
    max = high;
  }
};

struct OutcomeSums {
  static constexpr std::uint64_t kNone = ~std::uint64_t{0};

  std::uint64_t rows = 0;
  std::uint64_t first_invalid_row = kNone;
  std::uint64_t fingerprint = 0;  ///< A polynomial hash of the observations, in order, without their offsets.
  std::uint64_t fingerprint_shift = 1;
  double trials = 0;
  double log_binomial = 0;
  bool has_fractional_weight = false;

  LOGIS_HOST_DEVICE static bool is_count(double value) {
    return value >= 0 && value < kLargestCount && value == static_cast<double>(static_cast<std::int64_t>(value));
  }

  LOGIS_HOST_DEVICE static OutcomeSums of(const Observation& row) {
    OutcomeSums sums;
    sums.rows = 1;
    const bool valid = is_count(row.successes) && is_count(row.trials) && row.successes <= row.trials &&
                       row.weight >= 0 && row.weight < kLargestCount && std::fabs(row.offset) < kLargestOffset;
    if (!valid) {
      sums.first_invalid_row = 0;
      return sums;
    }
    sums.fingerprint = mix(mix(mix(1, row.successes), row.trials), row.weight);
    sums.fingerprint_shift = 0x9e3779b97f4a7c15;
    sums.trials = row.total_trials();
    sums.log_binomial = row.weight * log_choose(row.trials, row.successes);
    sums.has_fractional_weight = !is_count(row.weight);
    return sums;
  }

  /// `later` covers the rows that follow these.
  LOGIS_HOST_DEVICE void merge(const OutcomeSums& later) {
    if (first_invalid_row == kNone && later.first_invalid_row != kNone) {
      first_invalid_row = rows + later.first_invalid_row;
    }
    rows += later.rows;
    fingerprint = fingerprint * later.fingerprint_shift + later.fingerprint;
    fingerprint_shift *= later.fingerprint_shift;
    trials += later.trials;
    log_binomial += later.log_binomial;
    has_fractional_weight |= later.has_fractional_weight;
  }

 private:
  LOGIS_HOST_DEVICE static std::uint64_t mix(std::uint64_t hash, double value) {
    const double without_negative_zero = value + 0.0;
    std::uint64_t bits = 0;
    memcpy(&bits, &without_negative_zero, sizeof bits);
    hash = (hash ^ bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    return hash ^ (hash >> 29);
  }
};

struct ColumnStatistics {
  std::vector<ColumnSums> columns;
  OutcomeSums outcome;

  void merge(const ColumnStatistics& later) {
    if (columns.empty()) columns.resize(later.columns.size());
    for (size_t j = 0; j < later.columns.size(); ++j) columns[j].merge(later.columns[j]);
    outcome.merge(later.outcome);
  }
};

/// Bounds that each column is clipped to before it is summed.
struct Clip {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  LOGIS_HOST_DEVICE double operator()(double value) const { return value < low ? low : value > high ? high : value; }
};

}  // namespace logis::kernels
