#pragma once

#include "kernels/portable.hpp"

namespace logis::kernels::cpu {

template <class Real>
struct StridedMatrix {
  const Real* values;
  size_t rows, columns;
  size_t row_stride, column_stride;
};

/// The product a * b, row-major, with the same bits for any number of threads. For float and double.
template <class Real>
void multiply(const StridedMatrix<Real>& a, const StridedMatrix<Real>& b, Real* out, int threads);

}  // namespace logis::kernels::cpu
