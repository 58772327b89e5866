// The total of many rows whose probabilities are quadratics in a draw is one quadratic, so no pair is needed.
#pragma once

#include "kernels/cpu/packed.hpp"

namespace logis::kernels::cpu {

/// A row's probability, as a function of t.
struct RowQuadratic {
  double constant = 0, slope = 0, half_curvature = 0;
};

class QuadraticTotals {
 public:
  /// It makes room for the rows of each group that has enough to repay it.
  QuadraticTotals(std::span<const std::int32_t> groups, size_t width);

  bool takes(size_t row) const { return !places_.empty() && places_[row] != kNone; }

  /// For a row that it takes; `whitened` is null if the row adds nothing. Calls may be concurrent.
  void set(size_t row, const double* whitened, const RowQuadratic& quadratic, double weight);

  /// `draws` are stored x width.
  void add_to(double* const* totals, std::span<const float> draws, size_t sides, int threads) const;

 private:
  static constexpr size_t kNone = ~size_t{0};

  struct Group {
    size_t index, first, count;
  };

  size_t width_;
  std::vector<Group> groups_;
  std::vector<size_t> places_;
  Buffer<double> rows_, constants_, slopes_, half_curvatures_;
};

}  // namespace logis::kernels::cpu
