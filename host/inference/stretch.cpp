#include "host/inference/stretch.hpp"

namespace logis::host {

Stretch::Stretch(const Problem& problem, const Gaussian& gaussian, const Identification& identification)
    : direction_count_(identification.pivots.size()) {
  const Index count = to_index(direction_count_);
  if (count == 0) return;
  Matrix gauges(problem.size(), count);
  Matrix directions = gaussian.factor.triangularView<Eigen::Upper>().solve(identification.flat_directions);
  for (Index k = 0; k < count; ++k) {
    const Vector row = gaussian.factor.row(identification.pivots[to_size(k)]);
    // Three sds of the Gaussian then reach about the prior's 99.5th percentile.
    const double unit = row.norm() * (problem.prior.df + 1) / 4;
    gauges.col(k) = row / unit;
    directions.col(k) *= unit;
  }
  gauges_ = problem.multiplier<float>(gauges);
  transposed_gauges_ = problem.multiplier<float>(gauges.transpose());
  directions_ = problem.multiplier<float>(directions);
  transposed_directions_ = problem.multiplier<float>(directions.transpose());
}

Stretch::Arguments Stretch::arguments(DrawEngine& engine, const kernels::Draws& draws) const {
  Arguments found{engine.make<float>(draws.rows, direction_count_), engine.make<float>(draws.rows, direction_count_)};
  if (direction_count_ > 0) engine.run(steps::StretchArguments{found.x, found.excess, {draws, &gauges_}});
  return found;
}

kernels::Draws Stretch::apply(DrawEngine& engine, const kernels::Draws& draws) const {
  if (direction_count_ == 0) return draws;
  kernels::Draws images = engine.copy(draws);
  engine.run(steps::AddProduct{images, {arguments(engine, draws).excess, &transposed_directions_}});
  return images;
}

void Stretch::write_log_jacobian(DrawEngine& engine, const kernels::Draws& draws, double log_determinant,
                                 kernels::Cells<double> out) const {
  engine.run(steps::StretchJacobian{arguments(engine, draws).x, out, log_determinant});
}

void Stretch::pull_back(DrawEngine& engine, const kernels::Draws& draws, kernels::Cells<float> gradients) const {
  if (direction_count_ == 0) return;
  const kernels::Array<float> along = arguments(engine, draws).x;
  engine.run(steps::StretchSlopes{along, {gradients, &directions_}});
  engine.run(steps::AddProduct{gradients, {along, &transposed_gauges_}});
}

}  // namespace logis::host
