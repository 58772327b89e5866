#include "kernels/cuda/checks/draws.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "kernels/cpu/draws.hpp"
#include "kernels/cuda/checks/dot.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr double kNormalRounding = 1e-3;  // near zero, the square root of a logarithm's error
constexpr size_t kSampledProductColumns = 4;

/// Of a few mathematical functions in a row.
template <class Real>
constexpr double kStepRounding = sizeof(Real) == 4 ? 1e-5 : 1e-10;

/// Takes the next cells of a probe as a matrix of this shape.
template <class T>
Array<std::remove_const_t<T>> take_cells(const Cells<T>& shape, const double*& next) {
  auto cells = cpu::HostDraws().make<std::remove_const_t<T>>(shape.rows, shape.columns);
  std::copy_n(next, cells.size(), cells.values);
  next += cells.size();
  return cells;
}

template <class Real>
void check_product(Cells<const float> draws, Cells<const Real> by, Cells<const Real> found, std::uint64_t seed) {
  const double rounding = std::numeric_limits<Real>::epsilon() * static_cast<double>(draws.columns + 2);
  const size_t s = draws.rows - 1;
  for (size_t k = 0; k < std::min(kSampledProductColumns, by.columns); ++k) {
    const size_t column = k == 0 ? by.columns - 1 : (seed + k) % by.columns;
    Dot own;
    for (size_t j = 0; j < draws.columns; ++j) {
      const double term = double{draws(s, j)} * by(j, column);
      own.value += term;
      own.size += std::fabs(term);
    }
    if (own.size > std::numeric_limits<Real>::max() / 2) continue;  // the path has diverged, and will be refused
    require_near("a product of draws and a matrix", found(s, column), own.value,
                 rounding * own.size + std::numeric_limits<Real>::min());
  }
}

/// The step is given the GPU's own product, which is checked first, so that both take the same branches.
template <class S, class Matrix>
void repeat_step(S step, const Matrix& multiplier, const double* before, const double* after, std::uint64_t seed) {
  std::vector<std::shared_ptr<void>> memory;
  const auto bring_here = [&](auto& operand) {
    const auto cells = take_cells(operand, before);
    memory.push_back(cells.memory());
    operand = cells;
  };
  steps::for_each_operand(step, bring_here);
  if constexpr (steps::Multiplying<S>) {
    step.product.cells = {nullptr, step.product.draws.rows, multiplier.columns};
    bring_here(step.product.draws);
    bring_here(step.product.cells);
    check_product<std::remove_pointer_t<decltype(multiplier.values)>>(step.product.draws, multiplier,
                                                                      step.product.cells, seed);
  }
  cpu::run_with_product(step);
  steps::for_each_operand(step, [&]<class T>(const Cells<T>& operand) {
    const double least = steps::Cancelling<S> ? 1 : std::numeric_limits<T>::min() / kStepRounding<T>;
    for (const double own : operand.span())
      require_near("a step of the sampler", *after++, own, kStepRounding<T> * (std::fabs(own) + least));
  });
}

}  // namespace

void check_normals(const RandomKey& key, Cells<const double> found) {
  cpu::HostDraws host;
  const Draws own = host.make<float>(found.rows, found.columns);
  host.normals(key, own);
  for (size_t i = 0; i < own.size(); ++i)
    require_near("a random draw", found.values[i], own.values[i], kNormalRounding);
}

std::function<void()> step_check(const steps::Step& window, const std::shared_ptr<std::vector<double>>& before,
                                 const std::shared_ptr<std::vector<double>>& after, std::uint64_t seed) {
  return std::visit(
      [&]<class S>(const S& step) -> std::function<void()> {
        if constexpr (steps::Multiplying<S>) {
          return [=, multiplier = step.product.by->on_host] {
            repeat_step(step, multiplier, before->data(), after->data(), seed);
          };
        } else {
          return [=] { repeat_step(step, nullptr, before->data(), after->data(), seed); };
        }
      },
      window);
}

void check_tally(std::span<const double> values, size_t first, const Tally& found) {
  Tally own;
  double size = 0;
  for (size_t s = 0; s < values.size(); ++s) {
    own.add(values[s], first + s);
    size += std::fabs(values[s]);
  }
  require_near("a sum over draws", found.sum, own.sum, kDoubleRounding * size);
  require_near("a sum of squares over draws", found.squares, own.squares, kDoubleRounding * own.squares + 1e-300);
  const auto same = [](const Ranked& a, const Ranked& b) { return a.value == b.value && a.index == b.index; };
  if (found.has_nan != own.has_nan || !same(found.first, own.first) || !same(found.second, own.second) ||
      !same(found.third, own.third)) {
    disagree("which draws lead");
  }
}

void check_largest(std::span<const double> values, size_t first, size_t draws, std::span<const Ranked> found) {
  size_t listed = 0;
  for (size_t k = 0; k < found.size(); ++k) {
    if (found[k].index >= draws || (k > 0 && !found[k - 1].leads(found[k])))
      disagree("the order of the largest weights");
    if (found[k].index - first >= values.size()) continue;
    require_near("one of the largest weights", found[k].value, values[found[k].index - first], 0);
    ++listed;
  }
  size_t leading = 0;
  for (size_t s = 0; s < values.size(); ++s) leading += found.back().leads({values[s], first + s}) ? 0 : 1;
  if (leading != listed) disagree("which weights are the largest");
}

void check_co_moments(Cells<const double> pairs, const CoMoments& found) {
  CoMoments own;
  for (size_t s = 1; s < pairs.rows; ++s)
    own.merge(CoMoments::of(pairs(s, 0) - pairs(0, 0), pairs(s, 1) - pairs(0, 1)));
  const double size = own.xx + own.yy + static_cast<double>(pairs.rows);
  for (const auto sum : {&CoMoments::x, &CoMoments::y, &CoMoments::xx, &CoMoments::yy, &CoMoments::xy})
    require_near("a moment of the particles", found.*sum, own.*sum, kDoubleRounding * size);
}

void check_resampling(std::span<const double> weights, double uniform, std::span<const size_t> parents) {
  constexpr double kCumulativeRounding = 1e-9;
  std::vector<double> cumulative(weights.size() + 1);
  std::partial_sum(weights.begin(), weights.end(), cumulative.begin() + 1);
  require_near("the sum of the particles' weights", 1, cumulative.back(), kCumulativeRounding);
  for (size_t s = 0; s < parents.size(); ++s) {
    const double position = (static_cast<double>(s) + uniform) / static_cast<double>(parents.size());
    if (parents[s] >= weights.size() || !(cumulative[parents[s]] - kCumulativeRounding <= position &&
                                          position <= cumulative[parents[s] + 1] + kCumulativeRounding)) {
      disagree("which particles are resampled");
    }
  }
}

}  // namespace logis::kernels::cuda
