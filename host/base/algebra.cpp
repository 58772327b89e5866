#include "host/base/algebra.hpp"

#include <Eigen/Cholesky>

#include "host/base/messages.hpp"

namespace logis::host {

// NOLINTNEXTLINE(misc-no-recursion): halving, so that nearly all the work is in products
std::optional<Matrix> covariance_factor(const Eigen::Ref<const Matrix>& precision, int threads) {
  const Index size = precision.rows();
  if (size <= 64) {
    const Eigen::LLT<Matrix> cholesky(precision);
    if (cholesky.info() != Eigen::Success) return {};
    return cholesky.matrixU().solve(Matrix::Identity(size, size));
  }
  const Index head = size / 2;
  const Index tail = size - head;
  const std::optional<Matrix> first = covariance_factor(precision.topLeftCorner(head, head), threads);
  if (!first) return {};
  const Matrix coupling = product(first->transpose(), precision.topRightCorner(head, tail), threads);
  const std::optional<Matrix> second = covariance_factor(
      precision.bottomRightCorner(tail, tail) - product(coupling.transpose(), coupling, threads), threads);
  if (!second) return {};
  Matrix factor(size, size);
  factor << *first, -product(product(*first, coupling, threads), *second, threads), Matrix::Zero(tail, head), *second;
  return factor;
}

Matrix covariance_factor(const Matrix& precision, int threads, double& jitter) {
  constexpr double kLargestInflation = 1e14;  // past this, a pivot is rounding error
  for (const double share : {0.0, 1e-13, 1e-11, 1e-9, 1e-6, 1e-3}) {
    Matrix ridged = precision;
    ridged.diagonal() *= 1 + share;
    std::optional<Matrix> factor = covariance_factor(ridged, threads);
    if (factor && (factor->diagonal().array().square() * precision.diagonal().array() < kLargestInflation).all()) {
      jitter = std::max(jitter, share);
      return std::move(*factor);
    }
  }
  refuse("the posterior's curvature overflows; rescale the largest columns, the weights or the prior");
}

}  // namespace logis::host
