#include "kernels/cuda/checks/levels.hpp"

#include <algorithm>

#include "kernels/cuda/checks/compare.hpp"
#include "kernels/cuda/checks/dot.hpp"
#include "kernels/scalar_levels.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr double kLargestCheckedParameter = 100;  // beyond it a path has diverged, and float's nodes are elsewhere
constexpr double kLevelRoundingInFloat = 1e-5;
constexpr double kLevelRoundingInDouble = 1e-9;
constexpr double kGradientRoundingOverValue = 100;  // a value's error moves weight between the nodes

/// The value's two parts, and then the gradient. It is in the GPU's arithmetic, so that both saturate alike.
template <class Real>
std::vector<double> own_sums(const GroupedRows& rows, const Quadrature& rule, LevelChunk chunk,
                             const std::vector<double>& point, size_t longest_level) {
  const std::vector<Real> narrowed(point.begin(), point.end());
  std::vector<Real> scratch(scratch_lanes(longest_level, rule));
  std::vector<Real> sums(2 + point.size());
  LevelJob<Real> job = job_on<Real>(rows, rule);
  job.first_level = chunk.first_level;
  job.end_level = chunk.end_level;
  job.point = {narrowed.data(), 1};
  job.scratch = {scratch.data(), 1};
  job.value = {sums.data(), 1};
  job.gradient = {&sums[2], 1};
  scalar::sum_levels<Real>(job);
  return {sums.begin(), sums.end()};
}

}  // namespace

void check_levels(const GroupedRows& rows, const Quadrature& rule, LevelChunk chunk, Cells<const double> point,
                  double value, std::span<const double> gradient) {
  std::vector<double> own_point(point.columns);
  double largest = 0;
  for (size_t j = 0; j < point.columns; ++j) {
    own_point[j] = point(0, j);
    if (!(std::fabs(own_point[j]) < kLargestCheckedParameter)) return;
    largest = std::max(largest, std::fabs(own_point[j]));
  }
  const GroupedLayout& layout = rows.layout;
  double size = 1;  // bounds the terms whose rounding matters
  size_t longest = 0;
  for (size_t level = chunk.first_level; level < chunk.end_level; ++level)
    longest = std::max(longest, rows.starts[level + 1] - rows.starts[level]);
  for (size_t r = rows.starts[chunk.first_level]; r < rows.starts[chunk.end_level]; ++r) {
    const double* row = &rows.cells[r * layout.cells()];
    double reach = 1 + std::fabs(row[layout.place(GroupedLayout::offset)]);
    for (size_t j = 0; j < layout.place(GroupedLayout::successes); ++j)
      reach += std::fabs(row[j] * (j < layout.features ? own_point[j] : largest));
    size += reach * (row[layout.place(GroupedLayout::successes)] + row[layout.place(GroupedLayout::failures)]);
  }

  const std::vector<double> own =
      (chunk.in_double ? own_sums<double> : own_sums<float>)(rows, rule, chunk, own_point, longest);
  const double tolerance = size * (chunk.in_double ? kLevelRoundingInDouble : kLevelRoundingInFloat);
  require_near("the log-likelihood of some levels", value, own[0] + own[1], tolerance);
  for (size_t j = 0; j < gradient.size(); ++j)
    require_near("the gradient of some levels", gradient[j], own[2 + j], kGradientRoundingOverValue * tolerance);
}

void check_chunk_sums(std::span<const double> parts, Cells<const double> sums) {
  for (size_t j = 0; j < sums.columns; ++j) {
    Dot own;
    for (size_t k = j; k < parts.size(); k += sums.columns) {
      own.value += parts[k];
      own.size += std::fabs(parts[k]);
    }
    require_near("a sum over chunks of levels", sums(0, j), own.value, kDoubleRounding * own.size);
  }
}

}  // namespace logis::kernels::cuda
