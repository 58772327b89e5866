// The samplers' steps on the device. This file is compiled without fused multiply-adds, as is the host's side, so the
// two differ only in their mathematical functions.
#include "kernels/cuda/checks/draws.hpp"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/probe.cuh"
#include "kernels/scalar.hpp"

namespace logis::kernels::cuda {
namespace {

void widen(cudaStream_t stream, Cells<const float> from, Cells<double> to) {
  for_each(stream, to.rows, to.columns, [=] __device__(size_t s, size_t j) { to(s, j) = from(s, j); });
}

template <class Real>
Array<Real> multiply(const Session& session, Cells<const float> draws, const Multiplier<Real>& by) {
  Array<Real> product = session.make<Real>(draws.rows, by.cells.columns);
  const auto from = [&](Cells<const Real> cells) {
    session.gemm<Real>(product.rows, product.columns, cells.columns, {cells.values, cells.stride},
                       {by.cells.values, by.cells.stride}, product.values);
  };
  if constexpr (std::is_same_v<Real, float>) {
    from(draws);
  } else {
    const Array<double> widened = session.make<double>(draws.rows, draws.columns);
    widen(session.stream(), draws, widened);
    from(widened);
  }
  return product;
}

template <class S>
struct EachCell {
  S step;

  __device__ void operator()(size_t s, size_t j) const { step.cell(s, j); }
};

template <class S>
struct EachDraw {
  S step;
  size_t columns;

  __device__ void operator()(size_t s) const {
    steps::TwoSums sums;
#pragma unroll 4
    for (size_t j = 0; j < columns; ++j) {
      const steps::TwoSums term = step.term(s, j);
      sums.first += term.first;
      sums.second += term.second;
    }
    step.finish(s, sums);
  }
};

template <class S>
void run_step(Session& session, S step) {
  const auto shape = steps::shape_of(step);
  std::shared_ptr<void> product;
  if constexpr (steps::Multiplying<S>) {
    const auto cells = multiply(session, step.product.draws, *step.product.by);
    step.product.cells = cells;
    product = cells.memory();
  }

  const Range sampled = session.pick(shape.rows, kSampledDraws);
  S window = steps::narrowed(step, sampled.first, sampled.count);
  Probe cells;
  steps::for_each_operand(window, [&](const auto& operand) { cells.add(operand); });
  const Probe operands = cells;
  if constexpr (steps::Multiplying<S>) {
    cells.add(window.product.draws);
    cells.add(step.product.cells.slice(sampled.first, sampled.count));
  }
  const Fetched<double> before = steps::InPlace<S> ? cells.fetch(session) : nullptr;
  if constexpr (steps::Summing<S>) {
    for_each(session.stream(), shape.rows, EachDraw<S>{step, shape.columns});
  } else {
    for_each(session.stream(), shape.rows, shape.columns, EachCell<S>{step});
  }
  const Fetched<double> after = (before ? operands : cells).fetch(session);
  session.then(step_check(window, before ? before : after, after, session.random_word()));
}

}  // namespace

void run_on_device(Session& session, const steps::Step& step) {
  std::visit([&](const auto& own) { run_step(session, own); }, step);
}

void fill_normals(cudaStream_t stream, const RandomKey& key, Cells<float> out) {
  for_each(stream, out.rows, divide_up(out.columns, 4), [=] __device__(size_t s, size_t block) {
    const RandomBits bits = random_bits(key + s, static_cast<std::uint32_t>(block));
    float normal[4];
#pragma unroll
    for (size_t k = 0; k < 4; k += 2) {
      scalar::normal_pair(static_cast<float>(bits.word[k] >> 1U),
                          static_cast<float>(static_cast<int>(bits.word[k + 1])), normal[k], normal[k + 1]);
    }
#pragma unroll
    for (size_t k = 0; k < 4; ++k) {
      if (4 * block + k < out.columns) out(s, 4 * block + k) = normal[k];
    }
  });
}

}  // namespace logis::kernels::cuda
