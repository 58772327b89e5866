#include "kernels/cuda/checks/scores.hpp"

#include <algorithm>
#include <limits>

#include "kernels/cuda/checks/compare.hpp"
#include "kernels/cuda/checks/dot.hpp"
#include "kernels/leave_one_out.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr double kHalfRounding = 1.2e-3;  // of a product of two operands in half precision
constexpr double kFloatRounding = std::numeric_limits<float>::epsilon();
constexpr double kFloatSumRounding = 1e-4;  // of up to thousands of terms, each from an approximate exponential
constexpr double kNearOne = 2e-16;          // a probability near one holds no more

/// Relative to the lengths of a row and a draw.
double product_rounding(Arithmetic arithmetic, size_t width) {
  const double in_float = kFloatRounding * static_cast<double>(width + 8);
  return arithmetic == Arithmetic::float64   ? kDoubleRounding
         : arithmetic == Arithmetic::float32 ? in_float
                                             : in_float + kHalfRounding;
}

double sum_rounding(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::float64 ? kDoubleRounding : kFloatSumRounding;
}

}  // namespace

ScoreChecker::ScoreChecker(const DrawSet& set) : draws_(set.draws.begin(), set.draws.end()), set_(set) {
  set_.draws = {};
}

ScoreChecker::Logits ScoreChecker::logits_of(const SampledRow& row, size_t first_draw, size_t draws) const {
  const Dot central = SizedVector(set_.frame.centre).logit(row, 0);
  const SizedVector own = whitened(set_.frame, row, 0);
  const double largest_change = std::sqrt(squared_norm(own.values)) * set_.radius + row.varying.bound(0);
  const double error = product_rounding(set_.arithmetic, row.width + row.varying.terms_in_row) * largest_change +
                       (set_.arithmetic == Arithmetic::float64 ? 0 : 4 * kFloatRounding * std::fabs(central.value)) +
                       kDoubleRounding * (central.size + std::sqrt(squared_norm(own.sizes)) * set_.radius);
  Logits logits{central.value, largest_change, error, std::vector<double>(draws)};
  for (size_t j = 0; j < row.width; ++j) {
    const float* column = &draws_[j * set_.stored + first_draw];
    const double cell = own.values[j];
    for (size_t s = 0; s < draws; ++s) logits.changes[s] += cell * column[s];
  }
  for (const VaryingTerm term : row.varying.of(0)) {
    const float* effect = draws_of(term, set_.effects, row.varying.new_effects) + first_draw;
    for (size_t s = 0; s < draws; ++s) logits.changes[s] += double{term.multiplier} * effect[s];
  }
  return logits;
}

void ScoreChecker::check_moments(const Logits& logits, double mean, double sd) const {
  // In terms of the smaller probability, which keeps its relative accuracy.
  const double sign = logits.central > 0 ? -1 : 1;
  const double central = scalar::sigmoid(sign * logits.central);
  const double highest = scalar::sigmoid(sign * logits.central + logits.largest_change);
  const double growth = std::expm1(logits.error);  // no probability is out by more than this share of itself
  const double unit = std::fmax(highest, 1e-300);
  double first = 0;
  double second = 0;
  double squares = 0;
  for (size_t s = 0; s < set_.weights.size(); ++s) {
    const double change = s < set_.stored ? logits.changes[s] : -logits.changes[s - set_.stored];
    const double p = scalar::sigmoid(sign * (logits.central + change)) / unit;
    first += set_.weights[s] * (p - central / unit);
    second += set_.weights[s] * (p - central / unit) * (p - central / unit);
    squares += set_.weights[s] * p * p;
  }
  const double rounding = sum_rounding(set_.arithmetic);
  const double own_mean = central + unit * first;
  const double own_sd = unit * std::sqrt(std::fmax(second - first * first, 0.0));
  // Beyond float's range under the highest probability that the row could have, nothing is kept.
  const double floor = unit * 1e-17 + 1e-300;
  const double size = unit * std::sqrt(squares) + central;
  require_near("a row's probability", sign > 0 ? mean : 1 - mean, own_mean,
               growth * own_mean + rounding * size + floor + (sign > 0 ? 0 : kNearOne));
  // The variance is a difference, which loses the accuracy of its two terms.
  const double lost = unit * std::sqrt(rounding * second);
  require_near("the sd of a row's probability", sd, own_sd,
               (growth + rounding / 10) * size + (own_sd > lost ? lost * (lost / own_sd) : 2 * lost) + floor);
}

double ScoreChecker::weight_under(const Logits& logits, double limit) const {
  double sum = 0;
  for (size_t s = 0; s < set_.weights.size(); ++s)
    sum += (s < set_.stored ? logits.changes[s] : -logits.changes[s - set_.stored]) < limit ? set_.weights[s] : 0;
  return sum;
}

void ScoreChecker::check_scores(const SampledRow& row, const Scores& found) const {
  constexpr double kLargestFloat = 1e18;  // whose square is one too
  const Logits logits = logits_of(row, 0, set_.stored);
  if (!std::isfinite(logits.central + logits.largest_change))
    return require_near("a row that has no score", *found.mean, NAN, 0);
  if (!(logits.largest_change + std::fabs(logits.central) < kLargestFloat)) return;
  check_moments(logits, *found.mean, *found.sd);

  // These are found in float, and a quantile by bisection.
  constexpr double kBisectionWidth = 2e-4;
  const double margin = logits.error + 8 * kFloatRounding * logits.largest_change;
  const double slack = kFloatSumRounding + kFloatRounding * static_cast<double>(set_.stored) / 32;
  if (found.below != nullptr) {
    const double limit = found.threshold_logit - logits.central;
    require_within("a row's chance of being under the threshold", *found.below,
                   weight_under(logits, limit - margin) - slack, weight_under(logits, limit + margin + 1e-30) + slack);
  }
  if (found.lower == nullptr) return;
  for (const auto& [end, share] : {std::pair{*found.lower, found.tail_share}, {*found.upper, 1 - found.tail_share}}) {
    const auto change_at = [&](double p) { return std::log(p) - std::log1p(-p) - logits.central; };
    const double low = change_at(std::fmax(end * (1 - 2 * kNearOne) - 1e-300, 0.0)) - margin - kBisectionWidth;
    const double high = change_at(std::fmin(end * (1 + 2 * kNearOne) + 1e-300, 1.0)) + margin + kBisectionWidth;
    if (!(0 <= end && end <= 1 && weight_under(logits, low) <= share + slack &&
          weight_under(logits, high) >= share - slack))
      disagree("an end of a row's interval");
  }
}

void ScoreChecker::check_total(std::span<const SampledRow> rows, size_t first_draw,
                               std::span<const double> found) const {
  constexpr double kLeastProbability = 1e-34;  // where float's exponential saturates
  const size_t side = first_draw / set_.stored;
  const size_t first = first_draw % set_.stored;
  const size_t count = std::min(found.size(), set_.stored - first);
  std::vector<Dot> own(count);
  for (const SampledRow& row : rows) {
    const Logits logits = logits_of(row, first, count);
    const double weight = row.observations[0].weight;
    for (size_t s = 0; s < count; ++s) {
      const double logit = logits.central + (side == 0 ? logits.changes[s] : -logits.changes[s]);
      const double p = scalar::sigmoid(logit);
      const double spread = scalar::sigmoid(logit + logits.error) - scalar::sigmoid(logit - logits.error);
      own[s].value += weight * p;
      own[s].size += std::fabs(weight) * (spread + sum_rounding(set_.arithmetic) * p + kLeastProbability);
    }
  }
  for (size_t s = 0; s < count; ++s) require_near("a group's total", found[s], own[s].value, own[s].size);
}

void ScoreChecker::check_left_out(const SampledRow& row, double logit, std::span<const double> changes,
                                  const LeftOut& found) const {
  const Logits logits = logits_of(row, 0, set_.stored);
  require_near("a row's logit", logit, logits.central, logits.error);
  for (size_t s = 0; s < set_.stored; ++s)
    require_near("a row's logit at a draw", changes[s], logits.changes[s], logits.error);

  const Observation& observation = row.observations[0];
  const InverseLikelihood inverse_likelihood_at(logit, observation);
  const size_t tail = pareto_tail_length(set_.count);
  LeftOutSums sums;
  std::vector<TailEntry> entries(std::max(set_.weights.size(), tail + 1), {0, 0});
  for (size_t s = 0; s < set_.weights.size(); ++s) {
    const double inverse_likelihood = inverse_likelihood_at(s < set_.stored ? changes[s] : -changes[s - set_.stored]);
    sums.predictive += set_.weights[s] / inverse_likelihood;
    entries[s] = TailEntry::of(set_.weights[s], inverse_likelihood, observation.weight);
  }
  const auto rest = entries.begin() + static_cast<ptrdiff_t>(tail + 1);
  std::ranges::nth_element(entries, rest, std::greater(), &TailEntry::ratio);
  std::ranges::sort(entries.begin(), rest, std::greater(), &TailEntry::ratio);
  std::for_each(rest, entries.end(), [&](const TailEntry& entry) { sums.add(entry); });
  const LeftOut own = sums.finish(entries, tail, logit, observation);

  // A log-likelihood's rounding is relative in the ratios, and the fit of their tail magnifies it by their closeness.
  const double rounding = kDoubleRounding * (1 + observation.trials * (1 + std::fabs(logit) + logits.largest_change));
  require_near("a row's predictive density", found.log_predictive_density, own.log_predictive_density, rounding);
  if (tail < 2) return require_near("a row's leave-one-out density", found.elpd, own.elpd, rounding);
  const double quartile = entries[tail - std::max<size_t>((tail + 2) / 4, 1)].ratio;
  const double magnified = 100 * rounding * quartile / (quartile - entries[tail].ratio);
  if (!(magnified < 1)) return;
  require_near("a row's leave-one-out density", found.elpd, own.elpd, magnified);
  require_near("a row's Pareto k", found.pareto_k, own.pareto_k, magnified * (1 + std::fabs(own.pareto_k)));
}

}  // namespace logis::kernels::cuda
