// Sums over pairs on tensor cores, with the dot products never leaving registers.
//
// Each *resident* vector gets two sums over all *streamed* vectors, of a function of their dot product t. In a fit the
// draws are resident and the rows stream; in prediction it is the other way round. Sums run in a fixed order, without
// atomics, so they repeat bit for bit.
//
// A Sums policy has Resident resident(index), Streamed streamed(index), and
// add<kPlain, N>(residents[N], t[N], streamed, streamed_index, first[N], second[N]). Padding must add nothing.
// The plain form has no branches. It serves a run of streamed vectors if bound(resident) * run_bound(run) < 1 for all
// of a warp's residents.
#pragma once

#include "kernels/cuda/vectors.cuh"

namespace logis::kernels::cuda {

inline constexpr size_t kLargestFusedDepth = 256;
inline constexpr size_t kLongestFloatSum = 4096;
inline constexpr unsigned kRunLength = 32;

/// As many groups of 16 residents as fit in a warp's registers.
constexpr int tiles_for(int chunks) { return chunks <= 2 ? 4 : 2; }

/// As many blocks as can share a multiprocessor's registers without spilling.
constexpr int blocks_for(int chunks) { return chunks <= 3 ? 3 : 2; }

/// A warp holds 16 * kTiles residents in registers as mma's A operand, and streams its block's slab past them, eight
/// vectors at a time. A dot product does not care about the order of k, so each lane loads 16 adjacent bytes.
template <int kChunks, int kTiles, class Sums>
__global__ void __launch_bounds__(kBlockThreads, blocks_for(kChunks))
    fused_sums(const uint4* __restrict__ residents,  // resident_count x (4 * kChunks)
               const uint4* __restrict__ streamed,   // streamed_count x (4 * kChunks)
               unsigned resident_count, unsigned streamed_count, unsigned slab, Sums sums,
               float* __restrict__ partials) {  // slabs x 2 x resident_count
  constexpr int kOwned = 2 * kTiles;
  constexpr size_t kWords = 4 * kChunks;
  const unsigned group = threadIdx.x % 32 / 4;
  const unsigned member = threadIdx.x % 4;
  const unsigned own = (blockIdx.x * kBlockThreads + threadIdx.x) / 32 * 8 * kOwned + group;  // then every eighth

  uint4 held[kOwned * kChunks];  // as fragments: two for each tile and chunk
  typename Sums::Resident state[kOwned];
  float first[kOwned];
  float second[kOwned];
  float bound = 0;
#pragma unroll
  for (unsigned i = 0; i < kOwned; ++i) {
    state[i] = sums.resident(own + 8 * i);
    bound = std::fmax(bound, sums.bound(state[i]));
    first[i] = second[i] = 0;
  }
  bound = warp_max(bound);
#pragma unroll
  for (unsigned i = 0; i < kOwned; i += 2) {
#pragma unroll
    for (unsigned k = 0; k < kChunks; ++k) {
      const uint4 top = residents[(own + 8 * i) * kWords + (4 * k + member)];
      const uint4 bottom = residents[(own + 8 * i + 8) * kWords + (4 * k + member)];
      held[i * kChunks + 2 * k] = uint4{top.x, bottom.x, top.y, bottom.y};
      held[i * kChunks + 2 * k + 1] = uint4{top.z, bottom.z, top.w, bottom.w};
    }
  }

  unsigned at = blockIdx.y * slab;
  const unsigned end = at + slab < streamed_count ? at + slab : streamed_count;
  const uint4* next = streamed + (at + group) * kWords + member;
  uint4 passing[kChunks];
  const auto load = [&] {
#pragma unroll
    for (unsigned k = 0; k < kChunks; ++k) passing[k] = next[4 * k];
    next += 8 * kWords;
  };
  const auto add_eight = [&](auto is_plain, size_t index) {
    const typename Sums::Streamed left = sums.streamed(index);
    const typename Sums::Streamed right = sums.streamed(index + 1);
    float t_left[kOwned];
    float t_right[kOwned];
#pragma unroll
    for (int i = 0; i < kOwned; i += 2) {
      float t[4] = {0, 0, 0, 0};
#pragma unroll
      for (int k = 0; k < kChunks; ++k) {
        tensor_multiply_add(t, held[i * kChunks + 2 * k], {passing[k].x, passing[k].y});
        tensor_multiply_add(t, held[i * kChunks + 2 * k + 1], {passing[k].z, passing[k].w});
      }
      t_left[i] = t[0];
      t_right[i] = t[1];
      t_left[i + 1] = t[2];
      t_right[i + 1] = t[3];
    }
    load();  // in flight during the sums
    sums.template add<is_plain>(state, t_left, left, index, first, second);
    sums.template add<is_plain>(state, t_right, right, index + 1, first, second);
  };

  load();
  float run_bound = sums.run_bound(at / kRunLength);
  while (at < end) {
#pragma unroll 1
    for (; at < end && bound * run_bound < 1; at += kRunLength) {
      run_bound = sums.run_bound(at / kRunLength + 1);
      const size_t index = at + 2 * member;
#pragma unroll
      for (unsigned k = 0; k < kRunLength; k += 8) add_eight(std::true_type{}, index + k);
    }
    if (at == end) break;
    run_bound = sums.run_bound(at / kRunLength + 1);
#pragma unroll 1
    for (const unsigned run_end = at + kRunLength; at < run_end; at += 8) add_eight(std::false_type{}, at + 2 * member);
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

/// The device must be current.
template <class Sums>
bool can_fuse(const Session& session, size_t width) {
  return session.settings().allow_fused && width <= kLargestFusedDepth &&
         has_tensor_cores(fused_sums<1, tiles_for(1), Sums>);
}

/// Returns the sums of each slab, as (2 x residents.padded) x slabs. `slab_for(blocks)` gives the streamed vectors in a
/// slab, if that many blocks share each.
template <class Sums, class Slab, int kChunks = kLargestFusedDepth / 32>
Array<float> fused_partial_sums(const Session& session, const Vectors<__half>& residents,
                                const Vectors<__half>& streamed, const Sums& sums, const Slab& slab_for) {
  if constexpr (kChunks > 1) {
    constexpr int kFewer = kChunks > 4 ? kChunks - 2 : kChunks - 1;
    if (residents.depth <= size_t{32} * kFewer)
      return fused_partial_sums<Sums, Slab, kFewer>(session, residents, streamed, sums, slab_for);
  }
  constexpr int kTiles = tiles_for(kChunks);
  constexpr size_t kShortestSlab = 128;
  const size_t blocks = residents.padded / (size_t{kBlockThreads} / 32 * 16 * kTiles);
  const size_t length = round_up(streamed.count, kRunLength);
  const size_t slab = std::clamp(round_up(slab_for(blocks), kRunLength), kShortestSlab, kLongestFloatSum);
  Array<float> partials = session.make<float>(2 * residents.padded, divide_up(length, slab));
  launch(fused_sums<kChunks, kTiles, Sums>,
         dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(partials.columns)), kBlockThreads, session.stream(),
         reinterpret_cast<const uint4*>(residents.from(0)), reinterpret_cast<const uint4*>(streamed.from(0)),
         static_cast<unsigned>(residents.padded), static_cast<unsigned>(length), static_cast<unsigned>(slab), sums,
         partials.values);
  return partials;
}

}  // namespace logis::kernels::cuda
