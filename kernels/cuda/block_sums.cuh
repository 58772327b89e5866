// Sums over rows that the host can check. They are made a block of rows at a time, and one block's part is kept apart
// until the end, so the host can hold it to its own sum of that block's rows.
#pragma once

#include "kernels/cuda/checks/compare.hpp"
#include "kernels/cuda/session.hpp"
#include "kernels/cuda/threads.cuh"

namespace logis::kernels::cuda {

struct SampledBlock {
  size_t index;
  Range rows;

  /// `word` is any number; the same one gives the same block.
  SampledBlock(size_t count, size_t block_rows, std::uint64_t word) {
    const size_t blocks = divide_up(count, block_rows);
    index = word % kPicksPerLast == 0 ? blocks - 1 : word / kPicksPerLast % blocks;
    rows = {index * block_rows, lesser(block_rows, count - index * block_rows)};
  }
};

/// Adds up matrices of the shape of `sums`, one after another in `partials`, in a fixed order. Many are first summed in
/// groups. Matrix `apart` goes to `apart_sums` instead.
template <class Real>
void add_partials(const Session& session, const Real* partials, size_t count, Cells<double> sums,
                  size_t apart = ~size_t{0}, Cells<double> apart_sums = {}) {
  constexpr size_t kThreadsToFillDevice = size_t{1} << 17U;
  constexpr size_t kMostGroups = 64;
  const size_t cells = sums.size();
  const size_t groups = lesser(lesser(divide_up(count, 8), kMostGroups), kThreadsToFillDevice / cells + 1);
  const Array<double> memory = session.make<double>(groups > 1 ? cells : 0, groups);
  const Cells<double> grouped = memory;
  const auto group_sum = [=] __device__(size_t cell, size_t group) {
    double sum = 0;
#pragma unroll 4
    for (size_t k = group; k < count; k += groups) sum += k == apart ? 0 : partials[k * cells + cell];
    return sum;
  };
  for_each(session.stream(), grouped.rows, groups,
           [=] __device__(size_t cell, size_t group) { grouped(cell, group) = group_sum(cell, group); });
  for_each(session.stream(), sums.rows, sums.columns, [=] __device__(size_t row, size_t column) {
    const size_t cell = column * sums.rows + row;
    double sum = groups > 1 ? 0 : group_sum(cell, 0);
#pragma unroll 4
    for (size_t group = 0; group < (groups > 1 ? groups : 0); ++group) sum += grouped(cell, group);
    sums(row, column) += sum;
    if (apart < count) apart_sums(row, column) += partials[apart * cells + cell];
  });
}

/// Adds the sums of `blocks` blocks, from `first_block`. `both` has the sampled block's sums, and beside them the
/// others'.
template <class Real>
void add_blocks(const Session& session, const Real* partials, size_t first_block, size_t blocks,
                const SampledBlock& sampled, Cells<double> both) {
  const size_t columns = both.columns / 2;
  const size_t apart = sampled.index < first_block ? blocks : sampled.index - first_block;
  add_partials(session, partials, blocks, both.column(columns, columns), apart, both.column(0, columns));
}

}  // namespace logis::kernels::cuda
