#include "kernels/cpu/thinning.hpp"

#include <limits>

#include "kernels/cpu/packed.hpp"
#include "kernels/random.hpp"
#include "kernels/scalar.hpp"

namespace logis::kernels {

void ThinnedRows::merge(const ThinnedRows& later) {
  if (is_abandoned || later.is_abandoned) {
    *this = {.is_abandoned = true};
    return;
  }
  rows.width = std::max(rows.width, later.rows.width);
  rows.features.insert(rows.features.end(), later.rows.features.begin(), later.rows.features.end());
  rows.observations.insert(rows.observations.end(), later.rows.observations.begin(), later.rows.observations.end());
  odd_variance += later.odd_variance;
  even_variance += later.even_variance;
}

namespace cpu {
namespace {

constexpr double kLargestThinnedVariance = 0.1;  // of a logit; beyond it the series does not tell the remainder's size
constexpr size_t kRowsKeptWhole = 500;           // as in a file's last part, whose sample would say little
constexpr size_t kRowsToSetThreshold = 8000;
constexpr size_t kLeastStepToSetThreshold = 7;
constexpr size_t kThinnedInTask = 128 * kBlockRows;
constexpr double kThresholdStep = 1.3;

struct RemainderSize {
  double odd_variance, even_variance;
  bool must_be_kept;

  double variance() const { return odd_variance + even_variance; }
  double chance(double threshold) const { return must_be_kept ? 1 : std::min(std::sqrt(variance()) / threshold, 1.0); }
};

/// Of one trial's whole remainder, by Gauss and Hermite's rule of seven nodes.
double wide_remainder_variance(double logit, double variance) {
  constexpr std::array<std::array<double, 2>, 3> kNodes{
      {{1.154405, 0.240123}, {2.366759, 0.0307571}, {3.750440, 0.000548269}}};
  const SoftplusTerms<double> row = row_terms<double>(logit, 1).safe;
  double sum = 0;
  for (const auto& [node, weight] : kNodes) {
    double ahead = 0;
    double behind = 0;
    scalar::add_safe_remainders(row, node * std::sqrt(variance), ahead, behind);
    sum += weight * (ahead * ahead + behind * behind);
  }
  return sum;
}

/// Calls `body(row, size)` for a run of rows.
template <class Body>
void for_each_size(const Rows& rows, const PackedFrame& frame, const ThinningGoal& goal, size_t start, size_t length,
                   const Body& body) {
  WhitenedBlock block(rows, frame);
  BlockValues odd;
  BlockValues even;
  for (size_t first = start; first < start + length; first += kBlockRows) {
    const size_t count = std::min(kBlockRows, start + length - first);
    block.read(first, count);
    const BlockValues variances = block.squared_lengths();
    loops().remainder_variances(block.logits().data(), variances.data(), padded<double>(count), odd.data(),
                                even.data());
    for (size_t r = 0; r < count; ++r) {
      const double trials = rows.outcome.trials.at(first + r) * rows.outcome.weights.at(first + r);
      const bool is_wide = trials > 0 && !(variances[r] < kLargestThinnedVariance);
      if (is_wide && !goal.keeps_wide_rows)
        std::tie(odd[r], even[r]) = std::pair(wide_remainder_variance(block.logits()[r], variances[r]), 0);
      body(first + r, RemainderSize{trials * trials * odd[r], trials * trials * even[r],
                                    is_wide && (goal.keeps_wide_rows || !std::isfinite(odd[r]))});
    }
  }
}

/// The size from which every row is kept, judged from a sample. Zero if that would keep too many.
double threshold_for(const Rows& rows, const PackedFrame& frame, const ThinningGoal& goal, int threads) {
  const size_t step = std::max(rows.count / kRowsToSetThreshold, kLeastStepToSetThreshold) | 1U;
  const Rows sample = rows.slice(0, divide_up(rows.count, step), step);
  std::vector<RemainderSize> sizes(sample.count);
  parallel_ranges(threads, sample.count, 16 * kBlockRows, [&](size_t start, size_t length) {
    for_each_size(sample, frame, goal, start, length, [&](size_t r, const RemainderSize& size) { sizes[r] = size; });
  });
  const double rows_for_each = static_cast<double>(rows.count) / static_cast<double>(sample.count);
  std::vector<double> sds;
  double sum = 0;
  for (const RemainderSize& size : sizes) sum += size.must_be_kept ? 0 : sds.emplace_back(std::sqrt(size.variance()));
  if (sum == 0) return 0;
  for (double threshold = rows_for_each * sum / goal.least_rows;; threshold /= kThresholdStep) {
    auto kept = static_cast<double>(sizes.size() - sds.size());
    double variance = 0;
    for (const double sd : sds) {
      kept += std::min(sd, threshold) / threshold;
      variance += sd * std::max(threshold - sd, 0.0);
    }
    if (!(rows_for_each * kept <= goal.most_rows)) return 0;
    if (rows_for_each * variance <= goal.variance) return threshold;
  }
}

}  // namespace

ThinnedRows thin(const Rows& rows, const Frame& frame, const ThinningGoal& goal, int threads) {
  const PackedFrame packed(frame);
  const double threshold =
      rows.count <= kRowsKeptWhole ? std::numeric_limits<double>::min() : threshold_for(rows, packed, goal, threads);
  if (threshold == 0) return {.is_abandoned = true};
  std::vector<ThinnedRows> parts(divide_up(rows.count, kThinnedInTask));
  std::atomic<size_t> kept = 0;
  const auto is_too_many = [&] {
    return static_cast<double>(kept) > std::max<double>(2 * goal.most_rows, kRowsKeptWhole);
  };  // the sample misled
  parallel_ranges(threads, rows.count, kThinnedInTask, [&](size_t start, size_t length) {
    if (is_too_many()) return;
    ThinnedRows part{{rows.width()}};
    for_each_size(rows, packed, goal, start, length, [&](size_t r, const RemainderSize& size) {
      const double chance = size.chance(threshold);
      if (!(chance > 0)) return;
      const double weight = 1 / chance;
      part.odd_variance += size.must_be_kept ? 0 : size.odd_variance * (weight - 1);
      part.even_variance += size.must_be_kept ? 0 : size.even_variance * (weight - 1);
      if (cheap_uniform(goal.seed + r) >= chance) return;
      part.rows.observations.emplace_back(rows.outcome.at(r)).weight *= weight;
      part.rows.features.resize(part.rows.features.size() + rows.width());
      loops().real64.read_rows(rows, r, 1, &part.rows.features.end()[-static_cast<ptrdiff_t>(rows.width())],
                               rows.width());
    });
    kept += part.rows.observations.size();
    parts[start / kThinnedInTask] = std::move(part);
  });
  if (is_too_many()) return {.is_abandoned = true};
  // A row of no weight, so that there is always one.
  ThinnedRows whole{{rows.width(), std::vector<double>(rows.width()), {{0, 1, 0, 0}}}};
  whole.rows.features.reserve((kept + 1) * rows.width());
  for (ThinnedRows& part : parts) whole.merge(std::exchange(part, {}));
  return whole;
}

}  // namespace cpu
}  // namespace logis::kernels
