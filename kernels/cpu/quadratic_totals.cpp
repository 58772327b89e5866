#include "kernels/cpu/quadratic_totals.hpp"

#include <numeric>

#include "kernels/cpu/multiply.hpp"
#include "kernels/cpu/row_sums.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kLeastRowsPerCoefficient = 4;

}  // namespace

QuadraticTotals::QuadraticTotals(std::span<const std::int32_t> groups, size_t width) : width_(width) {
  if (groups.size() < kLeastRowsPerCoefficient * width) return;
  std::vector<size_t> next(static_cast<size_t>(std::ranges::max(groups) + 1));
  for (const std::int32_t group : groups) {
    if (group >= 0) ++next[static_cast<size_t>(group)];
  }
  size_t count = 0;
  for (size_t group = 0; group < next.size(); ++group) {
    const bool is_large = next[group] >= kLeastRowsPerCoefficient * width;
    if (is_large) groups_.push_back({group, count, next[group]});
    next[group] = is_large ? std::exchange(count, count + next[group]) : kNone;
  }
  places_.assign(groups.size(), kNone);
  for (size_t r = 0; r < groups.size(); ++r) {
    if (groups[r] >= 0 && next[static_cast<size_t>(groups[r])] != kNone)
      places_[r] = next[static_cast<size_t>(groups[r])]++;
  }
  rows_ = Buffer<double>(count * width);
  for (Buffer<double>* values : {&constants_, &slopes_, &half_curvatures_}) *values = Buffer<double>(count);
}

void QuadraticTotals::set(size_t row, const double* whitened, const RowQuadratic& quadratic, double weight) {
  const size_t place = places_[row];
  whitened == nullptr ? std::fill_n(&rows_[place * width_], width_, 0)
                      : std::copy_n(whitened, width_, &rows_[place * width_]);
  constants_[place] = weight * quadratic.constant;
  slopes_[place] = weight * quadratic.slope;
  half_curvatures_[place] = weight * quadratic.half_curvature;
}

void QuadraticTotals::add_to(double* const* totals, std::span<const float> draws, size_t sides, int threads) const {
  const size_t stored = draws.size() / width_;
  const bool shares_groups = groups_.size() >= 2 * static_cast<size_t>(threads);
  parallel_for(shares_groups ? threads : 1, groups_.size(), [&](size_t k) {
    const Group& group = groups_[k];
    Rows rows{group.count};
    rows.add({&rows_[group.first * width_], Element::float64, static_cast<ptrdiff_t>(width_), 1, width_});
    Quadratic sum = sum_terms(rows, &slopes_[group.first], &half_curvatures_[group.first], shares_groups ? 1 : threads);
    const double constant = std::accumulate(&constants_[group.first], &constants_[group.first] + group.count, 0.0);

    // The gradient is one more row of the matrix. It is scaled, as a total may be beyond a float's range.
    sum.curvature.insert(sum.curvature.end(), sum.gradient.begin(), sum.gradient.end());
    double unit = 1e-300;
    for (const double cell : sum.curvature) unit = std::max(unit, std::fabs(cell));
    std::vector<float> matrix(sum.curvature.size());
    std::ranges::transform(sum.curvature, matrix.begin(), [&](double cell) { return static_cast<float>(cell / unit); });
    const Buffer<float> products((width_ + 1) * stored);
    multiply<float>({matrix.data(), width_ + 1, width_, width_, 1}, {draws.data(), width_, stored, stored, 1},
                    products.data(), 1);
    std::vector<float> even(stored);
    for (size_t j = 0; j < width_; ++j) {
      for (size_t s = 0; s < stored; ++s) even[s] += products[j * stored + s] * draws[j * stored + s];
    }
    for (size_t side = 0; side < sides; ++side) {
      const double sign = side == 0 ? 1 : -1;
      for (size_t s = 0; s < stored; ++s)
        totals[group.index][side * stored + s] += constant + unit * (even[s] + sign * products[width_ * stored + s]);
    }
  });
}

}  // namespace logis::kernels::cpu
