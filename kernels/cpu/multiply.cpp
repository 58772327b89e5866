#include "kernels/cpu/multiply.hpp"

#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/parallel.hpp"

namespace logis::kernels::cpu {

template <class Real>
void multiply(const StridedMatrix<Real>& a, const StridedMatrix<Real>& b, Real* out, int threads) {
  constexpr size_t kColumns = 256 / sizeof(Real);
  constexpr size_t kRows = 384;
  constexpr size_t kDepth = 128;
  constexpr size_t kPanelsInTask = 4;
  const auto product = loops().operand<Real>().multiply;
  const size_t row_blocks = divide_up(a.rows, kRows);
  const size_t column_blocks = divide_up(b.columns, kColumns * kPanelsInTask);
  if (a.columns == 0) std::fill_n(out, a.rows * b.columns, Real{0});
  if (a.rows * a.columns * b.columns < 200'000) threads = 1;

  parallel_for(threads, a.columns == 0 ? 0 : row_blocks * column_blocks, [&](size_t task) {
    const size_t row = task / column_blocks * kRows;
    const size_t rows = std::min(kRows, a.rows - row);
    const size_t first_column = task % column_blocks * kColumns * kPanelsInTask;
    const size_t columns = std::min(kColumns * kPanelsInTask, b.columns - first_column);
    const size_t stride = padded<Real>(columns) + padded<Real>(1);  // not a power of two, which would alias in cache
    const Buffer<Real> block(rows * stride);
    const Buffer<Real> a_block(rows * std::min(kDepth, a.columns));
    const Buffer<Real> panel(std::min(kDepth, a.columns) * kColumns, 0);
    for (size_t k = 0; k < a.columns; k += kDepth) {
      const size_t depth = std::min(kDepth, a.columns - k);
      for (size_t r = 0; r < rows; ++r) {
        const Real* source = a.values + (row + r) * a.row_stride + k * a.column_stride;
        for (size_t i = 0; i < depth; ++i) a_block[r * depth + i] = source[i * a.column_stride];
      }
      for (size_t column = 0; column < columns; column += kColumns) {
        const size_t width = std::min(kColumns, columns - column);
        for (size_t i = 0; i < depth; ++i) {
          const Real* source = b.values + (k + i) * b.row_stride + (first_column + column) * b.column_stride;
          for (size_t j = 0; j < width; ++j) panel[i * kColumns + j] = source[j * b.column_stride];
        }
        product({a_block.data(), depth, 1, panel.data(), kColumns, &block[column], stride, rows, depth,
                 padded<Real>(width), k > 0});
      }
    }
    for (size_t r = 0; r < rows; ++r)
      std::copy_n(&block[r * stride], columns, out + (row + r) * b.columns + first_column);
  });
}

template void multiply(const StridedMatrix<float>&, const StridedMatrix<float>&, float*, int);
template void multiply(const StridedMatrix<double>&, const StridedMatrix<double>&, double*, int);

}  // namespace logis::kernels::cpu
