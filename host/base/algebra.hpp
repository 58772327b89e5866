// Small dense algebra. Eigen holds the matrices; products go to the CPU kernels, which choose their SIMD at run time.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <vector>

#include "kernels/array.hpp"
#include "kernels/cpu/multiply.hpp"

namespace logis::host {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Batch = Eigen::MatrixXf;  ///< Draws x coefficients.

inline size_t to_size(Index count) { return static_cast<size_t>(count); }
inline Index to_index(size_t count) { return static_cast<Index>(count); }

template <class Dense>
std::span<const typename Dense::Scalar> span_of(const Dense& dense) {
  return {dense.data(), to_size(dense.size())};
}

inline std::vector<double> to_std(std::span<const double> values) { return {values.begin(), values.end()}; }
inline Vector to_vector(std::span<const double> values) { return Vector::Map(values.data(), to_index(values.size())); }

/// A host matrix or block, as the CPU's backend takes it.
template <class Dense>
auto cells_of(Dense& dense) {
  return kernels::Cells<std::remove_reference_t<decltype(*dense.data())>>{
      dense.data(), to_size(dense.rows()), to_size(dense.cols()), to_size(dense.outerStride())};
}

/// out = a * b, for matrices, their blocks and their transposes. `out` must be neither of them.
template <class A, class B>
void multiply(const A& a, const B& b, Eigen::MatrixX<typename A::Scalar>& out, int threads) {
  using Real = typename A::Scalar;
  const auto transposed = [](const auto& m) {
    return kernels::cpu::StridedMatrix<Real>{m.data(), to_size(m.cols()), to_size(m.rows()), to_size(m.colStride()),
                                             to_size(m.rowStride())};
  };
  out.resize(a.rows(), b.cols());
  kernels::cpu::multiply(transposed(b), transposed(a), out.data(), threads);
}

template <class A, class B>
Eigen::MatrixX<typename A::Scalar> product(const A& a, const B& b, int threads) {
  Eigen::MatrixX<typename A::Scalar> out;
  multiply(a, b, out, threads);
  return out;
}

/// The upper triangular `factor` with factor * factor' = inverse(precision), if the precision is positive definite.
std::optional<Matrix> covariance_factor(const Eigen::Ref<const Matrix>& precision, int threads);

/// The same, after adding the least share of the diagonal that makes it exist. `jitter` is raised to that share.
Matrix covariance_factor(const Matrix& precision, int threads, double& jitter);

}  // namespace logis::host
