#include "logis/sampling.hpp"

#include <Eigen/Cholesky>
#include <numeric>

#include "host/inference/expectation.hpp"
#include "host/inference/student_t.hpp"
#include "host/inference/weights.hpp"
#include "host/messages.hpp"
#include "host/posterior/model_state.hpp"
#include "kernels/cpu/backend.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

using namespace host;

Vector checked(std::span<const double> values, size_t count, std::string_view what) {
  if (values.size() != count) refuse("{} gave {} values where there should be {}", what, values.size(), count);
  return to_vector(values);
}

std::vector<double> apply(const PointFunction& function, std::span<const double> points, size_t size) {
  std::vector<double> values(points.size() / size);
  for (size_t s = 0; s < values.size(); ++s) values[s] = function(points.subspan(s * size, size));
  return values;
}

/// Infinite df gives the normal.
Distribution elliptical(double df, const std::vector<double>& location, const std::vector<double>& scale_matrix) {
  const Index size = to_index(location.size());
  if (size == 0 || scale_matrix.size() != location.size() * location.size()) {
    refuse("a distribution of {} dimensions needs a matrix of {} values, not {}", size, size * size,
           scale_matrix.size());
  }
  const Vector centre = to_vector(location);
  const Matrix matrix = Matrix::Map(scale_matrix.data(), size, size);
  const Eigen::LLT<Matrix> cholesky(matrix);
  if (!centre.allFinite() || !matrix.isApprox(matrix.transpose(), 1e-6) || cholesky.info() != Eigen::Success) {
    refuse("a distribution needs a finite centre and a symmetric, positive definite matrix");
  }
  const Matrix factor = cholesky.matrixL();
  const Matrix inverse = cholesky.matrixL().solve(Matrix::Identity(size, size));

  const auto draw = [=](size_t count, std::uint64_t seed) {
    Batch draws(count, size);
    kernels::cpu::make_backend(1)->normals({seed}, count, to_size(size), draws.data());
    to_student_t(draws, df, {seed}, 1);
    const Matrix u = draws.cast<double>();
    const Matrix points = product(factor, u.transpose(), 1).colwise() + centre;
    return to_std(span_of(points));
  };
  const auto log_density = [=](std::span<const double> points) {
    const Matrix centred = Matrix::Map(points.data(), size, to_index(points.size()) / size).colwise() - centre;
    const Eigen::ArrayXd squares = product(inverse, centred, 1).colwise().squaredNorm();
    const Vector values = student_t_log_density(squares, size, df).array() - factor.diagonal().array().log().sum();
    return to_std(span_of(values));
  };
  return {location.size(), draw, log_density};
}

WeightedDraws weigh(const Distribution& proposal, const SamplingOptions& options, const LogDensity& log_ratio) {
  if (options.draws == 0 || proposal.size == 0 || !proposal.draw)
    refuse("sampling needs at least one draw, and a way to make it");
  require_memory(static_cast<double>(options.draws) * (32 * static_cast<double>(proposal.size) + 64), "that many draws",
                 {});
  WeightedDraws result{proposal.size, options.normalised, proposal.draw(options.draws, options.seed)};
  checked(result.points, options.draws * proposal.size, "the proposal's draw");
  result.log_weights = log_ratio(result.points);
  const Weights weights = smooth_weights(result.log_weights, options.draws);
  const std::string fault = weights.fault(kLeastEss);
  result.weights = to_std(span_of(weights.normalised));
  result.log_constant = weights.log_mean;
  result.log_constant_se = weights.log_mean_se;
  result.ess = weights.ess;
  result.pareto_k = weights.pareto_k;
  result.reliable = fault.empty();
  const bool needs_more = weights.efficiency() > 0.3 && !weights.has_nan && options.draws < 1000;
  result.verdict = verdict(
      fault, needs_more ? "Use more draws" : "Use a wider or heavier-tailed proposal, or move it towards the target",
      weights.ess, weights.pareto_k);
  return result;
}

}  // namespace

Expectation expectation(const Model& model, std::span<const double> values) {
  const Sample& sample = model.state().sample;
  Expectation result = self_normalised(sample, checked(values, to_size(sample.count()), "the function"));
  result.reliable = result.reliable && model.summary().reliable.value_or(false);
  return result;
}

Expectation expectation(const Model& model, const PointFunction& function) {
  return expectation(model, apply(function, model.draws().values, model.summary().coefficients.size()));
}

Distribution Distribution::normal(const std::vector<double>& mean, const std::vector<double>& covariance) {
  return elliptical(HUGE_VAL, mean, covariance);
}

Distribution Distribution::student_t(double df, const std::vector<double>& location,
                                     const std::vector<double>& scale_matrix) {
  if (!(df >= 1 && df <= 1e8)) refuse("a Student-t needs from 1 to 1e8 degrees of freedom, not {}", df);
  return elliptical(df, location, scale_matrix);
}

Distribution Distribution::mixture(std::vector<double> shares, const std::vector<Distribution>& components) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (shares.size() != components.size() || !(total > 0 && total < HUGE_VAL) || std::ranges::min(shares) < 0) {
    refuse("a mixture needs one share for each component, and none negative");
  }
  const size_t size = components[0].size;
  for (const Distribution& component : components) {
    if (component.size != size) refuse("a mixture's components must have the same number of dimensions");
  }
  for (double& share : shares) share /= total;

  const auto draw = [=](size_t count, std::uint64_t seed) {
    Random random(seed, 1, 0);
    std::vector<std::vector<size_t>> places(shares.size());
    for (size_t s = 0; s < count; ++s) places[resample(shares, 1, random.uniform())[0]].push_back(s);
    std::vector<double> points(count * size);
    for (size_t k = 0; k < shares.size(); ++k) {
      const auto own_seed = static_cast<std::uint64_t>(random.uniform() * 0x1p52);
      if (places[k].empty()) continue;
      const Vector own =
          checked(components[k].draw(places[k].size(), own_seed), places[k].size() * size, "a component's draw");
      for (size_t i = 0; i < places[k].size(); ++i)
        std::copy_n(own.data() + i * size, size, &points[places[k][i] * size]);
    }
    return points;
  };
  const auto log_density = [=](std::span<const double> points) {
    std::vector<double> sums(points.size() / size, -HUGE_VAL);
    for (size_t k = 0; k < shares.size(); ++k) {
      const Vector own = checked(components[k].log_density(points), sums.size(), "a component's log density");
      for (size_t s = 0; s < sums.size(); ++s) {
        const double term = own[to_index(s)] + std::log(shares[k]);
        if (term != -HUGE_VAL) sums[s] = std::max(sums[s], term) + std::log1p(std::exp(-std::fabs(sums[s] - term)));
      }
    }
    return sums;
  };
  return {size, draw, log_density};
}

Expectation WeightedDraws::expectation(std::span<const double> values) const {
  const Vector checked_values = checked(values, weights.size(), "the function");
  if (normalised) return plain(log_weights, checked_values, weights.size());
  Expectation result = self_normalised({{}, Batch(weights.size(), 0), to_vector(weights), {}}, checked_values);
  result.reliable = result.reliable && reliable;
  return result;
}

Expectation WeightedDraws::expectation(const PointFunction& function) const {
  return expectation(apply(function, points, size));
}

WeightedDraws importance_sample(const LogDensity& target, const Distribution& proposal,
                                const SamplingOptions& options) {
  if (!target || !proposal.log_density)
    refuse("importance sampling needs the log densities of the target and of the proposal");
  return weigh(proposal, options, [&](std::span<const double> points) {
    const Vector ratios = checked(target(points), options.draws, "the target's log density") -
                          checked(proposal.log_density(points), options.draws, "the proposal's log density");
    return to_std(span_of(ratios));
  });
}

WeightedDraws monte_carlo(const Distribution& target, SamplingOptions options) {
  options.normalised = true;
  return weigh(target, options, [&](std::span<const double>) { return std::vector<double>(options.draws); });
}

}  // namespace logis
