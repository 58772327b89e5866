// Matrices in a backend's memory. They are column-major, and most have a row for each draw.
#pragma once

#include <memory>
#include <span>
#include <type_traits>

#include "kernels/portable.hpp"

namespace logis::kernels {

/// A borrowed matrix.
template <class T>
struct Cells {
  T* values = nullptr;
  size_t rows = 0;
  size_t columns = 1;
  size_t stride = rows;  ///< Between columns.

  LOGIS_HOST_DEVICE T& operator()(size_t row, size_t column = 0) const { return values[column * stride + row]; }
  LOGIS_HOST_DEVICE size_t size() const { return rows * columns; }

  Cells slice(size_t first, size_t count) const { return {values + first, count, columns, stride}; }
  Cells column(size_t first, size_t count = 1) const { return {values + first * stride, rows, count, stride}; }

  /// The same cells in columns of another length. The columns must have no gaps between them.
  Cells reshaped(size_t length, size_t count = 1) const { return {values, length, count}; }
  std::span<T> span() const { return {values, size()}; }

  template <class U, class = std::enable_if_t<std::is_same_v<U, const T> && !std::is_const_v<T>>>
  operator Cells<U>() const {  // NOLINT(google-explicit-constructor): it gains const, as a pointer does
    return {values, rows, columns, stride};
  }
};

/// A matrix that shares the ownership of its memory. It may outlive its backend.
template <class T>
class Array : public Cells<T> {
 public:
  Array() = default;
  Array(std::shared_ptr<void> memory, size_t rows, size_t columns = 1)
      : Cells<T>{static_cast<T*>(memory.get()), rows, columns}, memory_(std::move(memory)) {}

  const std::shared_ptr<void>& memory() const { return memory_; }

 private:
  std::shared_ptr<void> memory_;
};

/// A batch: draws x coefficients.
using Draws = Array<float>;

/// One or a few numbers for each draw.
using Values = Array<double>;

/// Floats or doubles, for the operations that treat both alike.
struct AnyCells {
  template <class T>
  AnyCells(const Cells<T>& cells)  // NOLINT(google-explicit-constructor): it only forgets the type
      : values(const_cast<std::remove_const_t<T>*>(cells.values)),
        rows(cells.rows),
        columns(cells.columns),
        stride(cells.stride),
        is_double(std::is_same_v<std::remove_const_t<T>, double>) {}

  /// Calls `body` with the cells in their own type.
  template <class Body>
  auto visit(const Body& body) const {
    return is_double ? body(as<double>()) : body(as<float>());
  }

  template <class T>
  LOGIS_HOST_DEVICE Cells<T> as() const {
    return {static_cast<T*>(values), rows, columns, stride};
  }

  LOGIS_HOST_DEVICE double operator()(size_t row, size_t column) const {
    return is_double ? as<double>()(row, column) : as<float>()(row, column);
  }

  void* values;
  size_t rows, columns, stride;
  bool is_double;
};

/// A matrix that draws are multiplied by. The host's copy serves to check a GPU's products.
template <class Real>
struct Multiplier {
  Array<Real> cells;
  Array<Real> on_host;
};

}  // namespace logis::kernels
