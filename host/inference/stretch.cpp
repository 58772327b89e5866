#include "host/inference/stretch.hpp"

namespace logis::host {

StretchedTransport::StretchedTransport(Problem& problem, const Gaussian& frame, const Identification& identification)
    : Transport(problem, frame) {
  const Index count = std::ssize(identification.pivots);
  Matrix dual_basis(problem.size(), count);
  Matrix directions = frame.factor.triangularView<Eigen::Upper>().solve(identification.flat_directions);
  for (Index k = 0; k < count; ++k) {
    const Vector row = frame.factor.row(identification.pivots[to_size(k)]);
    // Three sds of the Gaussian then reach about the prior's 99.5th percentile.
    const double unit = row.norm() * (problem.prior.tail_index() + 1) / 4;
    dual_basis.col(k) = row / unit;
    directions.col(k) *= unit;
  }
  directions_ = problem.multiplier<float>(directions);
  transposed_directions_ = problem.multiplier<float>(directions.transpose());
  dual_basis_ = problem.multiplier<float>(dual_basis);
  transposed_dual_basis_ = problem.multiplier<float>(dual_basis.transpose());
}

StretchedTransport::Arguments StretchedTransport::arguments(const kernels::Draws& draws) const {
  DrawEngine& engine = problem().draws();
  const size_t count = directions_.cells.columns;
  Arguments found{engine.make<float>(draws.rows, count), engine.make<float>(draws.rows, count)};
  engine.run(steps::StretchArguments{found.x, found.displacements, {draws, &dual_basis_}});
  return found;
}

kernels::Draws StretchedTransport::to_frame(const kernels::Draws& draws) const {
  kernels::Draws images = problem().draws().copy(draws);
  problem().draws().run(steps::AddProduct{images, {arguments(draws).displacements, &transposed_directions_}});
  return images;
}

void StretchedTransport::write_log_jacobian(const kernels::Draws& draws, kernels::Cells<double> out) const {
  problem().draws().run(steps::StretchJacobian{arguments(draws).x, out, frame().log_det_factor()});
}

void StretchedTransport::pull_back(const kernels::Draws& draws, kernels::Cells<float> gradients) const {
  const kernels::Array<float> along = arguments(draws).x;
  problem().draws().run(steps::StretchSlopes{along, {gradients, &directions_}});
  problem().draws().run(steps::AddProduct{gradients, {along, &transposed_dual_basis_}});
}

}  // namespace logis::host
