#include "host/inference/missed_modes.hpp"

#include <algorithm>

namespace logis::host {
namespace {

// The prior is a spike if the posterior is this many times as wide. Along a flat direction it is wide anyway, by its
// tail.
constexpr double kSpikeWidthRatio = 2;
constexpr double kSpikeWidthRatioIfFlat = 20;

// The draws must show these shares of what is expected. The rest allows for expectation propagation's own error.
constexpr double kLeastSpikeShare = 0.6;
constexpr double kLeastSdShare = 0.92;
constexpr double kLeastSdShareIfFlat = 0.5;

constexpr double kNegligibleMass = 0.01;
constexpr double kErrorsAllowed = 2;

}  // namespace

std::optional<Fault> find_missed_mode(const Sample& sample, const Prior& prior, const Propagated& expected,
                                      const Identification& identification) {
  const Vector sds = expected.gaussian.variances().cwiseSqrt();
  for (Index j = 0; j < prior.size(); ++j) {
    const Vector values = sample.mirror(sample.deviations.col(j).cast<double>(), sample.centre[j]);
    const bool flat = std::ranges::count(identification.pivots, j) > 0;

    const auto in_spike = (values.array() - prior.location[j]).abs() < expected.spike_radius[j];
    const double mass = sample.weights.dot(in_spike.cast<double>().matrix());
    const bool has_spike = sds[j] > (flat ? kSpikeWidthRatioIfFlat : kSpikeWidthRatio) * prior.scale[j];
    if (has_spike && mass < kLeastSpikeShare * expected.spike_mass[j] - kNegligibleMass)
      return Fault{Fault::missed_spike};

    const double least_share =
        flat ? kLeastSdShareIfFlat : kLeastSdShare - kErrorsAllowed / std::sqrt(effective_size(sample, values));
    if (estimate(sample, values).sd < least_share * sds[j]) return Fault{Fault::missed_mass};
  }
  return {};
}

}  // namespace logis::host
