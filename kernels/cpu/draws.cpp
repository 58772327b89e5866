#include "kernels/cpu/draws.hpp"

#include <cstring>

#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/multiply.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/parallel.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kLeastCellsToShare = 20'000;  // fewer do not repay waking the threads
constexpr size_t kCellsLikeARandomNumber = 30;
constexpr size_t kDrawsInBlock = 256;
constexpr size_t kCellsInTask = 8192;

template <class S>
void run_here(const S step) {
  const auto shape = steps::shape_of(step);
  if constexpr (steps::Summing<S>) {
    for (size_t start = 0; start < shape.rows; start += kDrawsInBlock) {
      const size_t count = std::min(kDrawsInBlock, shape.rows - start);
      double first[kDrawsInBlock] = {};
      double second[kDrawsInBlock] = {};
      for (size_t j = 0; j < shape.columns; ++j) {
        for (size_t s = 0; s < count; ++s) {
          const steps::TwoSums term = step.term(start + s, j);
          first[s] += term.first;
          second[s] += term.second;
        }
      }
      for (size_t s = 0; s < count; ++s) step.finish(start + s, {first[s], second[s]});
    }
  } else {
    for (size_t j = 0; j < shape.columns; ++j) {
#pragma omp simd
      for (size_t s = 0; s < shape.rows; ++s) step.cell(s, j);
    }
  }
}

/// A block's product stays in its thread's cache until the step has used it.
template <class S, class Real>
void run_in_blocks(const S& whole, const Multiplier<Real>& by, int threads) {
  constexpr size_t kDraws = kDrawsInBlock * sizeof(float) / sizeof(Real);
  const Cells<Real> matrix = by.on_host;
  const size_t draws = whole.product.draws.rows;
  const bool has_few_blocks = divide_up(draws, kDraws) < static_cast<size_t>(threads) && matrix.columns > kDrawsInBlock;
  parallel_ranges(
      has_few_blocks ? 1 : threads, draws, has_few_blocks ? draws : kDraws, [&](size_t first, size_t count) {
        S step = steps::narrowed(whole, first, count);
        const Cells<const float> block = step.product.draws;
        const Buffer<Real> product(count * matrix.columns);
        const auto multiply_by = [&](const Real* values, size_t stride) {
          multiply<Real>({matrix.values, matrix.columns, matrix.rows, matrix.stride, 1},
                         {values, block.columns, count, stride, 1}, product.data(), has_few_blocks ? threads : 1);
        };
        if constexpr (std::is_same_v<Real, float>) {
          multiply_by(block.values, block.stride);
        } else {
          const Buffer<Real> widened(block.size());
          for (size_t j = 0; j < block.columns; ++j) std::copy_n(&block(0, j), count, &widened[j * count]);
          multiply_by(widened.data(), count);
        }
        step.product.cells = {product.data(), count, matrix.columns};
        run_here(step);
      });
}

template <class S>
void run_shared(const S& step, int threads) {
  const auto shape = steps::shape_of(step);
  if constexpr (steps::Multiplying<S>) {
    run_in_blocks(step, *step.product.by, step.product.draws.size() < kLeastCellsToShare / 4 ? 1 : threads);
  } else {
    const size_t cost = std::max<size_t>(shape.columns, 1) * (requires { step.key; } ? kCellsLikeARandomNumber : 1);
    parallel_ranges(shape.rows * cost < kLeastCellsToShare ? 1 : threads, shape.rows,
                    round_up(kCellsInTask / cost + 1, kDrawsInBlock),
                    [&](size_t first, size_t count) { run_here(steps::narrowed(step, first, count)); });
  }
}

/// Few runs hold one of the largest values, and the others are only summed, which vectorises.
Tally tally_of(std::span<const double> values) {
  constexpr size_t kRun = 32;
  Tally tally;
  size_t s = 0;
  for (; s + kRun <= values.size(); s += kRun) {
    double sum = 0;
    double squares = 0;
    double contenders = 0;
#pragma omp simd reduction(+ : sum, squares, contenders) simdlen(8)
    for (size_t k = s; k < s + kRun; ++k) {
      sum += values[k];
      squares += values[k] * values[k];
      contenders += values[k] <= tally.third.value ? 0 : 1;
    }
    if (contenders == 0 && s > 0) {
      tally.sum += sum;
      tally.squares += squares;
      continue;
    }
    for (size_t k = s; k < s + kRun; ++k) tally.add(values[k], k);
  }
  for (; s < values.size(); ++s) tally.add(values[s], s);
  return tally;
}

template <class T>
CoMoments co_moments_of(const T* a, const T* b, size_t count) {
  double x = 0;
  double y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;
#pragma omp simd reduction(+ : x, y, xx, yy, xy)
  for (size_t s = 0; s < count; ++s) {
    const CoMoments term = CoMoments::of(double{a[s]} - a[0], double{b[s]} - b[0]);
    x += term.x;
    y += term.y;
    xx += term.xx;
    yy += term.yy;
    xy += term.xy;
  }
  return {x, y, xx, yy, xy};
}

}  // namespace

void HostDraws::normals(const RandomKey& key, Cells<float> out) {
  const auto make = loops().normals;
  parallel_ranges(out.size() > kLeastCellsToShare ? threads_ : 1, out.rows, 2 * kPanel,
                  [&](size_t first, size_t count) {
                    float panel[4 * kPanel];
                    for (size_t j = 0; j < out.columns; j += 4) {
                      for (size_t s = first; s < first + count; s += kPanel) {
                        make(key + s, static_cast<std::uint32_t>(j / 4), panel);
                        for (size_t k = 0; k < std::min<size_t>(4, out.columns - j); ++k) {
                          std::copy_n(panel + k * kPanel, std::min(kPanel, out.rows - s), &out(s, j + k));
                        }
                      }
                    }
                  });
}

void HostDraws::run(const steps::Step& step) {
  std::visit([&](const auto& own) { run_shared(own, threads_); }, step);
}

std::vector<Tally> HostDraws::tally(Cells<const double> values) {
  std::vector<Tally> tallies;
  for (size_t j = 0; j < values.columns; ++j) tallies.push_back(tally_of(values.column(j).span()));
  return tallies;
}

std::vector<CoMoments> HostDraws::co_moments(AnyCells a, AnyCells b) {
  std::vector<CoMoments> sums(a.columns);
  a.visit([&]<class T>(Cells<T> first) {
    parallel_for(first.size() < kLeastCellsToShare ? 1 : threads_, a.columns,
                 [&](size_t j) { sums[j] = co_moments_of(&first(0, j), &b.as<T>()(0, j), a.rows); });
  });
  return sums;
}

std::vector<Ranked> HostDraws::largest(Cells<const double> values, size_t count) {
  std::vector<Ranked> ranked(values.rows);
  for (size_t s = 0; s < values.rows; ++s) ranked[s] = {values(s), s};
  const auto leads = [](const Ranked& a, const Ranked& b) { return a.leads(b); };
  std::nth_element(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(count), ranked.end(), leads);
  ranked.resize(count);
  std::sort(ranked.begin(), ranked.end(), leads);
  return ranked;
}

void HostDraws::put(std::span<const Ranked> entries, Cells<double> values) {
  for (const Ranked& entry : entries) values(entry.index) = entry.value;
}

std::vector<size_t> HostDraws::resample(Cells<const double> weights, double uniform) {
  return cpu::resample(weights.span(), weights.rows, uniform);
}

std::shared_ptr<void> HostDraws::allocate(size_t bytes) {
  return {::operator new(bytes), [](void* memory) { ::operator delete(memory); }};
}

std::shared_ptr<void> HostDraws::copy_from_host(std::span<const std::byte> bytes) {
  std::shared_ptr<void> memory = allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(memory.get()));
  return memory;
}

void HostDraws::copy_to_host(AnyCells from, AnyCells to) {
  from.visit([&]<class T>(Cells<T> cells) { run(steps::Copy<T>{to.as<T>(), cells}); });
}

void HostDraws::copy_rows(AnyCells from, std::span<const size_t> rows, AnyCells to) {
  from.visit([&]<class T>(Cells<T> cells) {
    for (size_t j = 0; j < cells.columns; ++j) {
      for (size_t s = 0; s < rows.size(); ++s) to.as<T>()(s, j) = cells(rows[s], j);
    }
  });
}

void run_with_product(const steps::Step& step) {
  std::visit([](const auto& own) { run_here(own); }, step);
}

std::vector<size_t> resample(std::span<const double> weights, size_t count, double uniform) {
  std::vector<size_t> chosen(count);
  size_t index = 0;
  size_t last = weights.size() - 1;
  while (last > 0 && weights[last] == 0) --last;
  double cumulative = weights[0];
  for (size_t i = 0; i < count; ++i) {
    const double position = (static_cast<double>(i) + uniform) / static_cast<double>(count);
    while (cumulative < position && index < last) cumulative += weights[++index];
    chosen[i] = index;
  }
  return chosen;
}

}  // namespace logis::kernels::cpu
