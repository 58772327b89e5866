// Borrowed views of the caller's arrays. Nothing is copied, so they must outlive the call that takes them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <vector>

namespace logis {

enum class DataType { float64, float32, uint8 };

template <class T>
concept Cell = std::same_as<T, double> || std::same_as<T, float> || std::same_as<T, std::uint8_t>;

template <Cell T>
inline constexpr DataType kDataType = sizeof(T) == 8   ? DataType::float64
                                      : sizeof(T) == 4 ? DataType::float32
                                                       : DataType::uint8;

/// Strides count elements, not bytes.
struct MatrixView {
  const void* data = nullptr;
  DataType type = DataType::float64;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;

  template <Cell T>
  static MatrixView row_major(const T* data, std::size_t rows, std::size_t columns) {
    return {data, kDataType<T>, rows, columns, static_cast<std::ptrdiff_t>(columns), 1};
  }

  template <Cell T>
  static MatrixView column_major(const T* data, std::size_t rows, std::size_t columns) {
    return {data, kDataType<T>, rows, columns, 1, static_cast<std::ptrdiff_t>(rows)};
  }
};

/// One value a row. Empty stands for "not given".
struct VectorView {
  const void* data = nullptr;
  DataType type = DataType::float64;
  std::size_t size = 0;
  std::ptrdiff_t stride = 1;

  VectorView() = default;
  VectorView(const void* values, DataType cell, std::size_t count, std::ptrdiff_t step)
      : data(values), type(cell), size(count), stride(step) {}

  template <Cell T>
  VectorView(const T* values, std::size_t count, std::ptrdiff_t step = 1)
      : VectorView(values, kDataType<T>, count, step) {}

  template <std::ranges::contiguous_range Range>
  VectorView(const Range& values)  // NOLINT(google-explicit-constructor): a vector is its own view
      : VectorView(std::ranges::data(values), std::ranges::size(values)) {}
};

enum class Memory {
  host,
  device,  ///< Every array of the call, outputs too, is on one GPU, which then does the work.
};

/// What the model calls the outcome and its two values, for when it meets a table.
struct Labels {
  std::string target = "y";
  std::string positive = "1";
  std::string negative = "0";
};

struct Data {
  MatrixView features{};  ///< Without a column of ones.
  VectorView outcome{};   ///< 0 or 1; with `trials`, the number of successes. Prediction ignores it.
  VectorView trials{};
  VectorView weights{};              ///< Frequencies: weight 2 is the row twice.
  VectorView offset{};               ///< Added to the logit. A model fitted with one needs one to predict.
  std::vector<std::string> names{};  ///< Of the features; V1, V2, ... if empty.
  Labels labels{};
  Memory memory = Memory::host;
  /// The cudaStream_t that fills device arrays; null is the default stream. The library's work is ordered after what
  /// is on it, and has finished when the call returns.
  void* stream = nullptr;
};

}  // namespace logis
