// Sums over pairs, by a fused tensor-core kernel or by cuBLAS tiles.
//
// Each *resident* vector gets two sums over all *streamed* vectors, of a function of their dot product t. In a fit the
// draws are resident and the rows stream; in prediction it is the other way round. The fused kernel never stores t.
// Sums run in a fixed order, without atomics, so they repeat bit for bit.
//
// A Sums policy has Resident resident(index), Streamed streamed(index), and
// add<N>(residents[N], t[N], streamed, streamed_index, first[N], second[N]). Padding must add nothing.
#pragma once

#include <algorithm>

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

inline constexpr size_t kVectorPadding = 256;  // the residents of one block
inline constexpr size_t kLargestFusedDepth = 256;
inline constexpr unsigned kBlockThreads = 128;
inline constexpr size_t kBlocksToFillDevice = 2048;
inline constexpr size_t kLongestFloatSum = 4096;
inline constexpr size_t kTileSlab = 64;

/// Vectors of `depth` operands, one after another, padded with zero vectors to a multiple of kVectorPadding.
template <class Operand>
struct Vectors {
  const Operand* values;
  size_t count;
  size_t depth;

  size_t padded_count() const { return round_up(count, kVectorPadding); }
};

template <class Operand>
constexpr size_t depth_of(size_t width) {
  if (sizeof(Operand) != 2) return width;
  return round_up(width, width > 128 ? 64 : 32);
}

/// Packs `cell(vector, j)`.
template <class Operand, class Cell>
Vectors<Operand> pack_vectors(const Session& session, size_t count, size_t width, DeviceBytes& memory, Cell cell) {
  const size_t depth = depth_of<Operand>(width);
  const size_t size = round_up(count, kVectorPadding) * depth;
  auto* values = memory.reserve<Operand>(size);
  for_each(session.stream(), size, [=] __device__(size_t i) {
    const size_t vector = i / depth;
    const size_t j = i - vector * depth;
    values[i] = static_cast<Operand>(static_cast<RealOf<Operand>>(vector < count && j < width ? cell(vector, j) : 0));
  });
  return {values, count, depth};
}

template <class Operand>
Vectors<Operand> pack_draws(const Session& session, std::span<const float> draws, size_t width, DeviceBytes& staging,
                            DeviceBytes& memory) {
  const size_t count = draws.size() / width;
  const float* raw = session.upload(draws, staging);
  return pack_vectors<Operand>(session, count, width, memory,
                               [=] __device__(size_t draw, size_t j) { return raw[j * count + draw]; });
}

/// A warp holds 16 * kTiles residents in registers as mma's A operand, and streams its block's slab past them, eight
/// vectors at a time. A dot product does not care about the order of k, so each lane loads 16 adjacent bytes.
template <int kChunks, int kTiles, class Sums>
__global__ void __launch_bounds__(kBlockThreads)
    fused_sums(const uint4* __restrict__ residents,  // resident_count x (4 * kChunks)
               const uint4* __restrict__ streamed,   // streamed_count x (4 * kChunks)
               unsigned resident_count, unsigned streamed_count, unsigned slab, Sums sums,
               float* __restrict__ partials) {  // slabs x 2 x resident_count
  constexpr int kOwned = 2 * kTiles;
  constexpr size_t kWords = 4 * kChunks;
  const unsigned group = threadIdx.x % 32 / 4;
  const unsigned member = threadIdx.x % 4;
  const unsigned own = (blockIdx.x * kBlockThreads + threadIdx.x) / 32 * 8 * kOwned + group;  // then every eighth

  uint4 held[kOwned * kChunks];
  typename Sums::Resident state[kOwned];
  float first[kOwned];
  float second[kOwned];
#pragma unroll
  for (unsigned i = 0; i < kOwned; ++i) {
    state[i] = sums.resident(own + 8 * i);
    first[i] = second[i] = 0;
#pragma unroll
    for (unsigned k = 0; k < kChunks; ++k) held[i * kChunks + k] = residents[(own + 8 * i) * kWords + (4 * k + member)];
  }

  uint4 passing[kChunks];
  const auto load = [&](unsigned at) {
#pragma unroll
    for (unsigned k = 0; k < kChunks; ++k) passing[k] = streamed[(at + group) * kWords + (4 * k + member)];
  };
  const unsigned start = blockIdx.y * slab;
  const unsigned end = start + slab < streamed_count ? start + slab : streamed_count;
  load(start);
  for (unsigned at = start; at < end; at += 8) {
    const unsigned index = at + 2 * member;
    const typename Sums::Streamed left = sums.streamed(index);
    const typename Sums::Streamed right = sums.streamed(index + 1);
    float t_left[kOwned];
    float t_right[kOwned];
#pragma unroll
    for (int i = 0; i < kOwned; i += 2) {
      float t[4] = {0, 0, 0, 0};
#pragma unroll
      for (int k = 0; k < kChunks; ++k) {
        const uint4 top = held[i * kChunks + k];
        const uint4 bottom = held[(i + 1) * kChunks + k];
        tensor_multiply_add(t, {top.x, bottom.x, top.y, bottom.y}, {passing[k].x, passing[k].y});
        tensor_multiply_add(t, {top.z, bottom.z, top.w, bottom.w}, {passing[k].z, passing[k].w});
      }
      t_left[i] = t[0];
      t_right[i] = t[1];
      t_left[i + 1] = t[2];
      t_right[i + 1] = t[3];
    }
    load(at + 8 < end ? at + 8 : at);  // in flight during the sums
    sums.add(state, t_left, left, index, first, second);
    sums.add(state, t_right, right, index + 1, first, second);
  }

  float* out = partials + size_t{blockIdx.y} * 2 * resident_count + own;
#pragma unroll
  for (size_t i = 0; i < kOwned; ++i) {
#pragma unroll
    for (int mask = 1; mask <= 2; mask *= 2) {
      first[i] += exchange(first[i], mask);
      second[i] += exchange(second[i], mask);
    }
    if (member == 0) {
      out[8 * i] = first[i];
      out[resident_count + 8 * i] = second[i];
    }
  }
}

/// totals (2 x stride) += the sum of partials (slabs x 2 x count). Many slabs are first summed in groups, in place.
template <class Real>
void add_partials(const Session& session, Real* partials, size_t slabs, size_t count, double* totals, size_t stride) {
  const size_t groups = std::min<size_t>(slabs, 32);
  for_each(session.stream(), slabs > groups ? groups * 2 * count : 0, [=] __device__(size_t i) {
    double sum = 0;
    for (size_t at = i; at < slabs * 2 * count; at += groups * 2 * count) sum += partials[at];
    partials[i] = static_cast<Real>(sum);
  });
  for_each(session.stream(), 2 * count, [=] __device__(size_t i) {
    double sum = 0;
    for (size_t group = 0; group < groups; ++group) sum += partials[group * 2 * count + i];
    totals[i / count * stride + i % count] += sum;
  });
}

template <int kChunks, class Sums>
void add_fused_sums(Session& session, const Vectors<__half>& residents, const Vectors<__half>& streamed,
                    const Sums& sums, double* totals) {
  if constexpr (kChunks > 1) {
    constexpr int kFewer = kChunks > 4 ? kChunks - 2 : kChunks - 1;
    if (residents.depth <= size_t{32} * kFewer)
      return add_fused_sums<kFewer>(session, residents, streamed, sums, totals);
  }
  constexpr int kTiles = kChunks <= 3 ? 4 : 2;  // as many as fit in registers
  const size_t count = residents.padded_count();
  const size_t blocks = count / (size_t{kBlockThreads} / 32 * 16 * kTiles);
  const size_t length = round_up(streamed.count, 8);
  const size_t slab = std::clamp<size_t>(round_up(length * blocks / kBlocksToFillDevice, 8), 128, kLongestFloatSum);
  const size_t slabs = divide_up(length, slab);
  auto* partials = session.partials.reserve<float>(slabs * 2 * count);
  launch(fused_sums<kChunks, kTiles, Sums>, dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(slabs)),
         kBlockThreads, session.stream(), reinterpret_cast<const uint4*>(residents.values),
         reinterpret_cast<const uint4*>(streamed.values), static_cast<unsigned>(count), static_cast<unsigned>(length),
         static_cast<unsigned>(slab), sums, partials);
  add_partials(session, partials, slabs, count, totals, count);
}

/// A block of dot products from one GEMM: residents x streamed, column-major.
template <class Operand>
struct Tile {
  Operand* t;
  size_t first_resident, residents;
  size_t first_streamed, streamed;
};

template <class Operand, class Body>
void for_each_tile(Session& session, const Vectors<Operand>& residents, const Vectors<Operand>& streamed,
                   const Body& body) {
  const size_t cells = session.settings().tile_bytes / sizeof(Operand);
  const size_t length = round_up(streamed.count, 8);
  const size_t most_residents =
      std::min(residents.padded_count(), round_up(cells / std::min<size_t>(length, 4096) + 1, kVectorPadding));
  const size_t most_streamed = std::min(length, round_up(cells / most_residents + 1, 8));
  auto* t = session.tile.reserve<Operand>(most_residents * most_streamed);
  const size_t depth = residents.depth;
  for (size_t r = 0; r < residents.padded_count(); r += most_residents) {
    for (size_t s = 0; s < length; s += most_streamed) {
      const Tile<Operand> tile{t, r, std::min(most_residents, residents.padded_count() - r), s,
                               std::min(most_streamed, length - s)};
      session.gemm<Operand>(tile.residents, tile.streamed, depth, {residents.values + r * depth, depth, true},
                            {streamed.values + s * depth, depth}, t);
      body(tile);
    }
  }
}

/// The 16 bytes that a thread loads at once.
template <class Operand>
struct alignas(16) Word {
  static constexpr size_t kCount = 16 / sizeof(Operand);
  Operand cell[kCount];
};

/// A thread takes one word's worth of residents through a slab of the tile.
template <class Operand, class Sums>
void add_tile_sums(Session& session, const Tile<Operand>& tile, const Sums& sums, double* totals, size_t stride) {
  using Real = RealOf<Operand>;
  constexpr size_t kOwned = Word<Operand>::kCount;
  const size_t words = tile.residents / kOwned;
  const size_t slabs = divide_up(tile.streamed, kTileSlab);
  auto* partials = session.partials.reserve<Real>(slabs * 2 * tile.residents);
  for_each(session.stream(), slabs * words, [=] __device__(size_t thread) {
    const size_t slab = thread / words;
    const size_t own = thread % words * kOwned;
    typename Sums::Resident state[kOwned];
    Real first[kOwned];
    Real second[kOwned];
#pragma unroll
    for (size_t i = 0; i < kOwned; ++i) {
      state[i] = sums.resident(tile.first_resident + own + i);
      first[i] = second[i] = 0;
    }
    const size_t end = (slab + 1) * kTileSlab < tile.streamed ? (slab + 1) * kTileSlab : tile.streamed;
    const auto* column = reinterpret_cast<const Word<Operand>*>(tile.t + own);
    Word<Operand> word = column[slab * kTileSlab * words];
    for (size_t s = slab * kTileSlab; s < end; ++s) {
      Real t[kOwned];
#pragma unroll
      for (size_t i = 0; i < kOwned; ++i) t[i] = static_cast<Real>(word.cell[i]);
      word = column[(s + 1 < end ? s + 1 : s) * words];  // in flight during the sums
      sums.add(state, t, sums.streamed(tile.first_streamed + s), tile.first_streamed + s, first, second);
    }
#pragma unroll
    for (size_t i = 0; i < kOwned; ++i) {
      partials[slab * 2 * tile.residents + own + i] = first[i];
      partials[(slab * 2 + 1) * tile.residents + own + i] = second[i];
    }
  });
  add_partials(session, partials, slabs, tile.residents, totals + tile.first_resident, stride);
}

/// The device must be current.
template <class Sums>
bool can_fuse(const Session& session, size_t width) {
  return session.settings().allow_fused && width <= kLargestFusedDepth && has_tensor_cores(fused_sums<1, 4, Sums>);
}

/// totals (2 x residents.padded_count()) += the sums.
template <class Operand, class Sums>
void add_pair_sums(Session& session, const Vectors<Operand>& residents, const Vectors<Operand>& streamed,
                   const Sums& sums, double* totals) {
  if constexpr (sizeof(Operand) == 2) {
    if (can_fuse<Sums>(session, residents.depth)) {
      return add_fused_sums<kLargestFusedDepth / 32>(session, residents, streamed, sums, totals);
    }
  }
  for_each_tile(session, residents, streamed, [&](const Tile<Operand>& tile) {
    add_tile_sums(session, tile, sums, totals, residents.padded_count());
  });
}

}  // namespace logis::kernels::cuda
