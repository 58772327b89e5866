// The few random numbers that are not normals: a function of seed, stream and index, like those of the backends.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace logis::host {

/// The numbers that belong to one index of a stream.
class Random {
 public:
  Random(std::uint64_t seed, std::uint32_t stream, std::uint64_t index) : seed_(seed), stream_(stream), index_(index) {}

  /// Strictly between 0 and 1.
  double uniform();
  double normal();

  /// With scale one.
  double gamma(double shape);

 private:
  std::uint64_t seed_;
  std::uint32_t stream_;
  std::uint64_t index_;
  std::uint32_t block_ = ~0U;  ///< Counts down, as the backends' blocks of normals count up.
};

/// Systematic resampling: `count` ascending indices, each taken in proportion to its weight. Weights sum to one.
std::vector<std::size_t> resample(std::span<const double> weights, std::size_t count, double uniform);

}  // namespace logis::host
