#include "host/inference/importance.hpp"

#include <utility>

#include "host/base/messages.hpp"
#include "host/inference/student_t.hpp"

namespace logis::host {
namespace {

constexpr size_t kCellsInBatch = size_t{1} << 21U;
constexpr size_t kLeastCouplesInBatch = 2048;
constexpr size_t kDrawUnit = 128;  // a whole panel of couples costs no more than part of one
constexpr size_t kLeastDraws = 512;
constexpr double kSpareDraws = 1.02;  // so that one round usually does
constexpr size_t kHopelessOverCap = 2;
constexpr size_t kPatienceWithParetoK = 3;  // times the draws that the effective size needs
constexpr size_t kMostGrowthInRound = 4;
constexpr double kWeightSumTolerance = 1e-7;

}  // namespace

Proposal Proposal::student_t(const Problem& problem, double df) {
  return {[&problem, df](const kernels::Draws& draws, const kernels::RandomKey& key) {
            to_student_t(problem.draws(), draws, df, key);
          },
          [&problem, df](const kernels::Draws& draws, kernels::Cells<double> out) {
            problem.draws().run(steps::SquaredNorms{draws, out});
            to_student_t_log_density(problem.draws(), out, draws.columns, df);
          }};
}

Proposal Proposal::prior(const Problem& problem) {
  const Prior unit = Prior::unit(problem.size(), problem.prior.shape);
  return {[&problem, unit](const kernels::Draws& draws, const kernels::RandomKey& key) {
            if (!unit.is_gaussian()) problem.draws().run(steps::ShapeLikePrior{draws, key, unit.shape});
          },
          [&problem, unit](const kernels::Draws& draws, kernels::Cells<double> out) {
            problem.draws().run(steps::UnitPriorDensity{draws, out, unit.shape, unit.log_normaliser()});
          }};
}

void ImportanceSampler::draw(size_t count, std::string_view stage) {
  DrawEngine& engine = problem_.draws();
  const size_t couples = kernels::divide_up(count, 2);
  const size_t longest =
      std::max(kLeastCouplesInBatch, kCellsInBatch / to_size(problem_.size()) / kDrawUnit * kDrawUnit);
  const kernels::Values earlier = std::exchange(log_weights_, engine.make<double>(couples, 2));
  if (earlier.rows > 0) engine.run(steps::Copy<double>{log_weights_.slice(0, earlier.rows), earlier});
  for (size_t first = earlier.rows; first < couples; first += longest) {
    const size_t length = std::min(longest, couples - first);
    problem_.report(stage, static_cast<double>(first) / static_cast<double>(couples),
                    static_cast<double>(first + length) / static_cast<double>(couples));
    const kernels::Draws& draws = batches_.emplace_back(problem_.normals(key_ + first, length));
    proposal_.shape(draws, key_ + first);
    const kernels::Values proposed = engine.make<double>(length);
    proposal_.write_log_density(draws, proposed);
    engine.run(steps::Combine{log_weights_.slice(first, length), target_.log_density(draws, 2), -1, proposed});
  }
  normalised_ = engine.make<double>(count);
  weights_ = smooth_weights(engine, log_weights_.reshaped(count), couples, normalised_);
}

std::vector<double> ImportanceSampler::log_weights() const {
  return problem_.draws().download(log_weights_.reshaped(weights_.count));
}

void ImportanceSampler::draw_until(double ess, double expected_efficiency, size_t cap) {
  const auto enough_for = [&](double efficiency) {
    return kernels::round_up(static_cast<size_t>(std::min(kSpareDraws * ess / efficiency, 1e15)) + 1, kDrawUnit);
  };
  draw(std::min(std::max(enough_for(expected_efficiency), kLeastDraws), cap));
  while (true) {
    const size_t count = weights_.count;
    const size_t needed = enough_for(weights_.efficiency());
    if (count >= cap || weights_.has_nan || needed > kHopelessOverCap * cap) return;
    // A noisy k often settles with more draws.
    if (weights_.ess >= ess && (weights_.has_safe_tail() || count > kPatienceWithParetoK * needed)) return;
    draw(std::min(
        {weights_.ess >= ess ? 2 * count : std::max(needed, count + kDrawUnit), kMostGrowthInRound * count, cap}));
  }
}

Sample ImportanceSampler::take_sample() {
  Sample sample{target_.frame().mean,
                Batch(log_weights_.rows, problem_.size()),
                to_vector(problem_.draws().download(normalised_)),
                {}};
  // The weights are here now, so the sums behind the evidence can be checked in full.
  if (!(std::fabs(sample.weights.sum() - 1) < kWeightSumTolerance)) {
    throw DeviceError(ErrorKind::machine, fmt::format("a self-check failed on {}: the normalised weights sum to {}",
                                                      problem_.backend().name(), sample.weights.sum()));
  }
  Index first = 0;
  for (kernels::Draws& draws : batches_) {
    target_.write_deviations(draws, sample.deviations.middleRows(first, to_index(draws.rows)));
    first += to_index(std::exchange(draws, {}).rows);
  }
  return sample;
}

}  // namespace logis::host
