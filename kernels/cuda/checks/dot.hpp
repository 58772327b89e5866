// Dot products that carry a bound on their rounding.
#pragma once

#include <cmath>

#include "kernels/backend.hpp"

namespace logis::kernels::cuda {

struct Dot {
  double value = 0;
  double size = 0;  ///< The sum of its terms' magnitudes, which rounding errors are in proportion to.
};

/// A vector, and for each entry the size of the terms that made it.
struct SizedVector {
  std::vector<double> values, sizes;

  explicit SizedVector(std::span<const double> entries) : values(entries.begin(), entries.end()), sizes(values) {
    for (double& size : sizes) size = std::fabs(size);
  }

  /// factor * u: the change in the coefficients at a draw.
  SizedVector(const Frame& frame, std::span<const double> u) : SizedVector(u) {
    for (size_t i = 0; i < u.size() && !frame.factor.empty(); ++i) values[i] = sizes[i] = 0;
    for (size_t j = 0; j < u.size() && !frame.factor.empty(); ++j) {
      for (size_t i = 0; i <= j; ++i) {
        const double term = frame.factor[j * u.size() + i] * u[j];
        values[i] += term;
        sizes[i] += std::fabs(term);
      }
    }
  }

  Dot dot(const double* x, size_t count) const {
    double value = 0;
    double size = 0;
#pragma omp simd reduction(+ : value, size)
    for (size_t j = 0; j < count; ++j) {
      value += x[j] * values[j];
      size += std::fabs(x[j]) * sizes[j];
    }
    return {value, size};
  }

  Dot dot(const FetchedRows& rows, size_t r) const { return dot(&rows.features[r * rows.width], rows.width); }

  /// With the row's offset.
  Dot logit(const FetchedRows& rows, size_t r) const {
    const Dot product = dot(rows, r);
    return {product.value + rows.observations[r].offset, product.size + std::fabs(rows.observations[r].offset)};
  }
};

/// factor' x: a row in the frame's coordinates.
inline SizedVector whitened(const Frame& frame, const FetchedRows& rows, size_t r) {
  const SizedVector x(std::span(rows.features).subspan(r * rows.width, rows.width));
  SizedVector row = x;
  for (size_t j = 0; j < rows.width && !frame.factor.empty(); ++j) {
    const Dot entry = x.dot(&frame.factor[j * rows.width], j + 1);
    row.values[j] = entry.value;
    row.sizes[j] = entry.size;
  }
  return row;
}

inline double squared_norm(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return sum;
}

}  // namespace logis::kernels::cuda
