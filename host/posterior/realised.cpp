#include "host/posterior/realised.hpp"

#include "host/base/quantiles.hpp"
#include "host/posterior/equal_draws.hpp"
#include "kernels/parallel.hpp"
#include "kernels/random.hpp"
#include "logis/devices.hpp"

namespace logis::host {
namespace {

constexpr size_t kSimulatedDraws = 2000;  // a 5% quantile is then known to a twentieth of an sd
constexpr size_t kWindowStarts = 4096;
constexpr size_t kDrawsInTask = 256;
constexpr Index kNormalSlices = 8192;
constexpr double kUnit = 0x1p-31;
constexpr double kLargestMeanByInversion = 40;

/// The binomial's quantile at u: exactly for a small mean, and otherwise by Cornish and Fisher's expansion.
double binomial_quantile(double count, double p, double u, const Eigen::VectorXf& normals) {
  const double rarer = std::min(p, 1 - p);
  const double mean = count * rarer;
  double events = 0;
  if (mean > kLargestMeanByInversion) {
    const double z = normals[static_cast<Index>(u * kNormalSlices)];
    events = std::round(mean + std::sqrt(mean * (1 - rarer)) * z + (1 - 2 * rarer) * (z * z - 1) / 6);
  } else {
    const double odds = rarer / (1 - rarer);
    for (double mass = std::exp(count * std::log1p(-rarer)); (u -= mass) > 0 && events < count && mass > 0; ++events)
      mass *= odds * (count - events) / (events + 1);
  }
  return p <= 0.5 ? events : count - events;
}

}  // namespace

// The draws of a model with groupings already have equal weights, and may be too large to copy.
EventSimulator::EventSimulator(const Model& model, const Compute& compute)
    : scoring_(model.state().encoding.groupings.empty() ? with_equal_draws(model.state(), kSimulatedDraws) : model,
               on_cpu(compute), 0),
      bits_(kWindowStarts + to_size(sample().count())),
      normals_(to_vector(normal_slices(kNormalSlices)).cast<float>()) {
  kernels::Random random({model.summary().seed, ~2U});
  for (std::int32_t& each : bits_) each = static_cast<std::int32_t>(random.uniform() / kUnit);
}

/// A row's uniforms are a window of one table under a mask of its own, so within a draw the rows are independent.
void EventSimulator::add_row(const Stake& stake, size_t first, std::span<const double> p, double* sums) const {
  const kernels::RandomBits own = kernels::random_bits({stake.key}, 0);
  const auto uniforms = [&](size_t k) {
    return [window = &bits_[own.word[k] % kWindowStarts + first],
            mask = static_cast<std::int32_t>(own.word[k + 1] >> 1U)](size_t s) {
      return ((window[s] ^ mask) + 0.5) * kUnit;
    };
  };
  const double whole = stake.chances == 1 ? 0 : std::floor(stake.chances);
  const double rest = (stake.chances - whole) * stake.amount;
  const auto for_rest = uniforms(0);
  const auto for_whole = uniforms(2);
  for (size_t s = 0; s < p.size() && rest != 0; ++s) sums[s] += for_rest(s) < p[s] ? rest : 0;
  for (size_t s = 0; s < p.size() && whole > 0; ++s)
    sums[s] += stake.amount * binomial_quantile(whole, p[s], for_whole(s), normals_);
}

void EventSimulator::add(Design& design, std::span<const Stake> stakes, std::span<const std::int32_t> groups,
                         std::span<double* const> sums) {
  std::vector<size_t> chosen;
  for (size_t r = 0; r < groups.size(); ++r) {
    if (groups[r] >= 0) chosen.push_back(r);
  }
  scoring_.for_each_probability(design, chosen, [&](std::span<const size_t> rows, const Matrix& p) {
    kernels::parallel_ranges(thread_count(scoring_.compute.threads), to_size(sample().count()), kDrawsInTask,
                             [&](size_t first, size_t count) {
                               for (size_t k = 0; k < rows.size(); ++k)
                                 add_row(stakes[rows[k]], first, {&p(to_index(first), to_index(k)), count},
                                         sums[static_cast<size_t>(groups[rows[k]])] + first);
                             });
  });
}

}  // namespace logis::host
