// The proposals that come with the general sampler.
#include "host/api/distributions.hpp"

#include <Eigen/Cholesky>
#include <numeric>

#include "host/base/messages.hpp"
#include "host/inference/student_t.hpp"
#include "kernels/cpu/draws.hpp"
#include "logis/sampling.hpp"

namespace logis {
namespace {

using namespace host;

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
    kernels::cpu::HostDraws engine;
    engine.normals({seed}, cells_of(draws));
    to_student_t(engine, cells_of(draws), df, {seed});
    const Matrix u = draws.cast<double>();
    const Matrix points = product(factor, u.transpose(), 1).colwise() + centre;
    return to_std(span_of(points));
  };
  const auto log_density = [=](std::span<const double> points) {
    const Matrix centred = Matrix::Map(points.data(), size, to_index(points.size()) / size).colwise() - centre;
    Vector values = product(inverse, centred, 1).colwise().squaredNorm();
    kernels::cpu::HostDraws engine;
    to_student_t_log_density(engine, cells_of(values), to_size(size), df);
    values.array() -= factor.diagonal().array().log().sum();
    return to_std(span_of(values));
  };
  return {location.size(), draw, log_density};
}

}  // namespace

Vector host::checked(std::span<const double> values, size_t count, std::string_view what) {
  if (values.size() != count) refuse("{} gave {} values where there should be {}", what, values.size(), count);
  return to_vector(values);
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
    kernels::Random random({seed, 1});
    std::vector<std::vector<size_t>> places(shares.size());
    for (size_t s = 0; s < count; ++s) places[kernels::cpu::resample(shares, 1, random.uniform())[0]].push_back(s);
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

}  // namespace logis
