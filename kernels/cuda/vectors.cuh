// Rows and draws packed for their dot products, and tiles of those products from cuBLAS.
#pragma once

#include <algorithm>

#include "kernels/cuda/feed.hpp"
#include "kernels/cuda/threads.cuh"

namespace logis::kernels::cuda {

/// The 16 bytes that a thread loads or stores at once.
template <class Operand>
struct alignas(16) Word {
  static constexpr size_t kCount = 16 / sizeof(Operand);
  Operand cell[kCount];
};

/// Vectors of `depth` operands, one after another. Zero vectors pad them to `padded`, and a few more follow, so that a
/// kernel may load ahead.
template <class Operand>
struct Vectors {
  static constexpr size_t kSpare = 8;

  Array<Operand> cells;
  size_t count = 0;
  size_t padded = 0;
  size_t depth = 0;

  const Operand* from(size_t vector) const { return cells.values + vector * depth; }
};

template <class Operand>
constexpr size_t depth_of(size_t width) {
  if (sizeof(Operand) != 2) return round_up(width, Word<Operand>::kCount);
  return round_up(width, width > 128 ? 64 : 32);
}

/// Packs `cell(vector, j)`. A thread writes 32 bytes, which is the least that memory takes whole.
template <class Operand, class Cell>
Vectors<Operand> pack_vectors(const Session& session, size_t count, size_t padded, size_t width, Cell cell) {
  constexpr size_t kCount = Word<Operand>::kCount;
  const size_t words = depth_of<Operand>(width) / kCount;
  Vectors<Operand> packed{session.make<Operand>(words * kCount, padded + Vectors<Operand>::kSpare), count, padded,
                          words * kCount};
  auto* out = reinterpret_cast<Word<Operand>*>(packed.cells.values);
  for_each(session.stream(), packed.cells.columns, divide_up(words, 2), [=] __device__(size_t vector, size_t pair) {
    for (size_t w = 2 * pair; w < lesser(2 * pair + 2, words); ++w) {
      Word<Operand> word;
#pragma unroll
      for (size_t k = 0; k < kCount; ++k) {
        const size_t j = w * kCount + k;
        word.cell[k] =
            static_cast<Operand>(static_cast<RealOf<Operand>>(vector < count && j < width ? cell(vector, j) : 0));
      }
      out[vector * words + w] = word;
    }
  });
  return packed;
}

template <class Operand>
Vectors<Operand> pack_draws(const Session& session, Cells<const float> draws) {
  return pack_vectors<Operand>(session, draws.rows, round_up(draws.rows, kVectorPadding), draws.columns,
                               [=] __device__(size_t draw, size_t j) { return draws(draw, j); });
}

/// The dot products of some of `first`, down each column, with some of `second`.
template <class Out, class Operand>
Array<Out> dot_products(const Session& session, const Vectors<Operand>& first, Range rows,
                        const Vectors<Operand>& second, Range columns) {
  Array<Out> products = session.make<Out>(rows.count, columns.count);
  session.gemm<Operand>(rows.count, columns.count, first.depth, {first.from(rows.first), first.depth, true},
                        {second.from(columns.first), second.depth}, products.values);
  return products;
}

/// Calls `body(products, first_draw, first_row)` on tiles of draws x rows. The rows are cut at multiples of `unit`.
template <class Operand, class Body>
void for_each_tile(const Session& session, const Vectors<Operand>& draws, const Vectors<Operand>& rows, size_t unit,
                   const Body& body) {
  constexpr size_t kLeastRows = 4096;
  const size_t cells = session.settings().tile_bytes / sizeof(Operand);
  const size_t length = round_up(rows.count, unit);
  const size_t most_draws = std::min(draws.padded, round_up(cells / std::min(length, kLeastRows) + 1, kVectorPadding));
  const size_t most_rows = std::min(length, round_up(cells / most_draws + 1, unit));
  for (size_t s = 0; s < draws.padded; s += most_draws) {
    for (size_t r = 0; r < length; r += most_rows) {
      body(dot_products<Operand>(session, draws, {s, std::min(most_draws, draws.padded - s)}, rows,
                                 {r, std::min(most_rows, length - r)}),
           s, r);
    }
  }
}

}  // namespace logis::kernels::cuda
