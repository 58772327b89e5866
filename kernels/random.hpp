// Random numbers are a function of seed, stream and index, so every backend makes the same ones, to rounding.
#pragma once

#ifdef __CUDACC__
#include <curand_kernel.h>
#else
#include <Random123/philox.h>
#endif

#include <cmath>

#include "kernels/portable.hpp"

namespace logis::kernels {

/// Names a block of random numbers: those of draws `first` and on, in one stream.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;
  std::uint64_t first = 0;

  LOGIS_HOST_DEVICE RandomKey operator+(size_t draws) const { return {seed, stream, first + draws}; }
};

struct RandomBits {
  std::uint32_t word[4];
};

/// Philox, with the counter (draw, block, stream).
#ifdef __CUDACC__
__device__ inline RandomBits random_bits(const RandomKey& key, std::uint32_t block) {
  curandStatePhilox4_32_10_t state;  // its counter is (offset / 4, subsequence)
  curand_init(key.seed, std::uint64_t{key.stream} << 32U | block, 4 * key.first, &state);
  const uint4 bits = curand4(&state);
  return {{bits.x, bits.y, bits.z, bits.w}};
}
#else
[[gnu::always_inline]] inline RandomBits random_bits(const RandomKey& key, std::uint32_t block) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  const philox4x32_ctr_t counter = {{low(key.first), low(key.first >> 32U), block, key.stream}};
  const philox4x32_key_t seed = {{low(key.seed), low(key.seed >> 32U)}};
  const philox4x32_ctr_t bits = philox4x32(counter, seed);
  return {{bits.v[0], bits.v[1], bits.v[2], bits.v[3]}};
}
#endif

/// For a row, where Philox would cost more than the row does. It is Steele, Lea and Flood's mixer.
inline double cheap_uniform(std::uint64_t key) {
  key *= 0x9e3779b97f4a7c15;
  key = (key ^ (key >> 30U)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27U)) * 0x94d049bb133111eb;
  return static_cast<double>(static_cast<std::int64_t>(key >> 11U)) * 0x1p-53;
}

/// The numbers of one draw, apart from its standard normals.
class Random {
 public:
  /// Each `part` of a draw has numbers of its own.
  LOGIS_ON_BACKEND explicit Random(const RandomKey& key, size_t part = 0)
      : key_(key), block_(~static_cast<std::uint32_t>(part * kBlocksInPart)) {}

  /// Strictly between 0 and 1.
  LOGIS_ON_BACKEND double uniform() {
    const RandomBits bits = random_bits(key_, block_--);
    return (static_cast<double>(std::uint64_t{bits.word[0]} << 20U | bits.word[1] >> 12U) + 0.5) * 0x1p-52;
  }

  LOGIS_ON_BACKEND double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * kPi * uniform());
  }

  /// With scale one, by Marsaglia and Tsang's rejection method.
  LOGIS_ON_BACKEND double gamma(double shape) {
    const double boost = shape < 1 ? std::pow(uniform(), 1 / shape) : 1;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    while (true) {
      const double x = normal();
      const double root = 1 + x / std::sqrt(9 * d);
      const double v = root * root * root;
      const double u = uniform();
      if (v > 0 && (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v)))) {
        return boost * d * v;
      }
    }
  }

 private:
  static constexpr size_t kBlocksInPart = 4096;

  RandomKey key_;
  std::uint32_t block_;  ///< Counts down, as the blocks of normals count up.
};

}  // namespace logis::kernels
