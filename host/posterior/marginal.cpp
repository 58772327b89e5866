#include <numbers>

#include "host/base/messages.hpp"
#include "host/base/quantiles.hpp"
#include "host/posterior/model_state.hpp"

namespace logis {
namespace {

using namespace host;

constexpr Index kPoints = 121;
constexpr double kBandwidthInQuartileDistances = 0.8;

/// A Gaussian kernel with Silverman's width, over draws that are first binned to the grid.
Vector smooth_density(const Vector& values, const Vector& weights, const Vector& grid, double width) {
  const double step = grid[1] - grid[0];
  Vector mass = Vector::Zero(kPoints);
  for (Index s = 0; s < values.size(); ++s) {
    const double position = std::round((values[s] - grid[0]) / step);
    if (position >= 0 && position < kPoints) mass[static_cast<Index>(position)] += weights[s];
  }
  width = std::max(width, step);
  return grid.unaryExpr([&](double x) {
    return mass.dot((-((grid.array() - x) / width).square() / 2).exp().matrix());
  }) / (width * std::sqrt(2 * std::numbers::pi));
}

std::vector<double> density(const kernels::PriorShape& shape, double location, double scale, const Vector& grid) {
  const host::Prior one{shape, Vector::Constant(1, location), Vector::Constant(1, scale)};
  const Vector values = one.log_density(Vector::Zero(1), grid).array().exp();
  return to_std(span_of(values));
}

}  // namespace

Marginal Model::marginal(size_t coefficient) const {
  const ModelState& state = *state_;
  if (coefficient >= summary().coefficients.size()) refuse("there is no coefficient {}", coefficient);
  const Index j = to_index(coefficient);
  const Vector values = state.values_of(j);
  const std::vector<double> at =
      values_at_weights(span_of(values), span_of(state.sample.weights), std::array{0.005, 0.25, 0.75, 0.995});
  const double margin = std::max((at[3] - at[0]) / 4, state.laplace_sd.empty() ? 0 : state.laplace_sd[coefficient] / 4);
  const Vector grid = Vector::LinSpaced(kPoints, at[0] - margin, at[3] + margin);
  const Vector posterior = smooth_density(
      values, state.sample.weights, grid,
      kBandwidthInQuartileDistances * (at[2] - at[1]) * std::pow(state.sample.weights.squaredNorm(), 0.2));
  Marginal found{to_std(span_of(grid)), to_std(span_of(posterior))};
  if (state.multilevel) return found;
  if (!state.laplace_sd.empty())
    found.laplace = density({}, state.laplace_mode[coefficient], state.laplace_sd[coefficient], grid);

  // A centred intercept or lower term is a sum of the coefficients that have the priors, and only normals sum to their
  // own kind.
  const bool is_sum = state.scaling.weights_of(j).size() > 1;
  if (is_sum && !state.prior.is_gaussian()) return found;
  found.prior = density(state.prior.shape, state.scaling.in_data_units(state.prior.location.transpose(), j)[0],
                        state.scaling.sd_in_data_units(state.prior.scale, j), grid);
  return found;
}

}  // namespace logis
