#include "host/inference/thinned_remainder.hpp"

#include "host/base/memory.hpp"
#include "kernels/random.hpp"

namespace logis::host {
namespace {

constexpr double kThinningError = 0.0015;  // nats
constexpr double kSteeringError = 0.35;
constexpr double kLargestErrorOverGoal = 1.35;  // as the whole pass finds it
constexpr size_t kLeastRowsToSteerByFew = 1500;

// The audit allows a far draw more error, but not so much as to hide rounding. With heavy tails such draws have weight.
constexpr double kMostGrowth = 20;
constexpr double kMostGrowthWithHeavyTails = 4;

// So few rows cost little beside the passes over all of them, and make the error smaller still.
constexpr double kLeastKeptShare = 0.04;
constexpr double kEnoughKeptRows = 20'000;

constexpr double kLeastRowsToThin = 8000;
constexpr double kLargestKeptShare = 0.7;
constexpr double kMostKeptBytes = 0x1p27;
constexpr double kMemoryShareForKeptRows = 0.125;

// A typical table keeps this many rows times the cube of its coefficients, over its rows. One that seems to need a few
// times all its rows may still need few, if some rows matter far more than others.
constexpr double kUsualKeptRows = 9e4;
constexpr double kMostHopefulShare = 4;

double least_kept_rows(double rows) { return std::min(kLeastKeptShare * rows, kEnoughKeptRows); }

double usual_share(double rows, double coefficients, const Compute& compute) {
  if (compute.precision == Precision::float64 || rows < kLeastRowsToThin) return HUGE_VAL;
  return std::max(kUsualKeptRows * std::pow(coefficients, 3) / rows, least_kept_rows(rows)) / rows;
}

std::unique_ptr<ThinnedRemainder> thin(Problem& problem, const Gaussian& frame, double error, bool keeps_wide_rows) {
  if (problem.likelihood().device() != "cpu") return nullptr;
  const auto rows = static_cast<double>(problem.row_count);
  const double bytes = std::min(kMostKeptBytes, kMemoryShareForKeptRows * memory_limit(problem.options.compute));
  const double row_bytes = sizeof(double) * static_cast<double>(problem.size()) + sizeof(kernels::Observation);
  const kernels::RandomBits bits = kernels::random_bits({problem.options.seed, ~0U}, 0);
  const kernels::ThinningGoal goal{error * error, least_kept_rows(rows),
                                   std::min(kLargestKeptShare * rows, bytes / row_bytes),
                                   std::uint64_t{bits.word[0]} << 32U | bits.word[1], keeps_wide_rows};
  problem.progress(0);
  kernels::ThinnedRows thinned = problem.rows().thin(frame.frame(), goal, problem.threads);
  if (thinned.is_abandoned ||
      !(std::sqrt(thinned.odd_variance + thinned.even_variance) < kLargestErrorOverGoal * error))
    return nullptr;
  return std::make_unique<ThinnedRemainder>(problem, frame, goal, std::move(thinned));
}

}  // namespace

double expected_kept_share(double rows, double coefficients, const Compute& compute) {
  return std::min(usual_share(rows, coefficients, compute), 1.0);
}

std::unique_ptr<ThinnedRemainder> ThinnedRemainder::make(Problem& problem, const Gaussian& frame) {
  const auto rows = static_cast<double>(problem.row_count);
  if (usual_share(rows, static_cast<double>(problem.size()), problem.options.compute) > kMostHopefulShare)
    return nullptr;
  return thin(problem, frame, kThinningError, true);
}

std::unique_ptr<ThinnedRemainder> ThinnedRemainder::make_rough(Problem& problem, const Gaussian& frame) {
  if (problem.options.compute.precision == Precision::float64 || problem.row_count < kLeastRowsToSteerByFew)
    return nullptr;
  return thin(problem, frame, kSteeringError, false);
}

ThinnedRemainder::ThinnedRemainder(Problem& problem, const Gaussian& frame, const kernels::ThinningGoal& goal,
                                   kernels::ThinnedRows thinned)
    : width_(static_cast<double>(problem.size())),
      most_growth_(problem.prior.has_heavy_tails() ? kMostGrowthWithHeavyTails : kMostGrowth),
      thinned_(std::move(thinned)),
      likelihood_(thinned_.rows.observations.empty() ? problem.rows().likelihood_of_kept(frame.frame(), goal)
                                                     : problem.backend().likelihood(thinned_.rows.view())) {
  likelihood_->set_frame(frame.frame());
  likelihood_->on_progress = [&problem](double share) { problem.progress(share); };
}

double ThinnedRemainder::error_growth(double squared_radius) const {
  const double stretch = std::max(squared_radius / width_, 1.0);
  const double variance = std::pow(stretch, 3) * (thinned_.odd_variance + stretch * thinned_.even_variance);
  return std::clamp(std::sqrt(variance) / kThinningError, 1.0, most_growth_);
}

// The square of a normal's fourth moment is 9 / 15 of its sixth, and 9 / 105 of its eighth.
ThinningErrors ThinnedRemainder::errors() const {
  return {std::sqrt(thinned_.even_variance * 9 / 105), std::sqrt(thinned_.odd_variance * 9 / 15 / width_)};
}

}  // namespace logis::host
