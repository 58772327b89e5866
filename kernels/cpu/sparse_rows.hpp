// Rows in which most cells have their column's usual value, as the columns of categories do. A row is that usual row
// plus a few entries. The usual row counts as one more column, which is last, and which every row has once.
#pragma once

#include <optional>

#include "kernels/cpu/simd.hpp"

namespace logis::kernels::cpu {

struct SparseRows {
  /// Nothing, unless the entries are few enough to repay it and fit in that many bytes.
  static std::optional<SparseRows> of(const Rows& rows, size_t most_bytes, int threads);

  std::span<const SparseEntry> row(size_t r) const { return {&entries[starts[r]], starts[r + 1] - starts[r]}; }

  /// Coefficients, as `width` runs of some points, with a last run for the usual row.
  std::vector<double> extended(std::vector<double> points) const;

  std::vector<double> usual;
  std::vector<size_t> starts;
  std::vector<SparseEntry> entries;
};

/// `dense` has the same rows, and does what these would do no faster.
std::unique_ptr<Likelihood> make_sparse_likelihood(SparseRows rows, OutcomeColumns outcome,
                                                   std::unique_ptr<Likelihood> dense, int threads);

}  // namespace logis::kernels::cpu
