// What samplers can do with batches of draws, which stay in a backend's memory.
//
// A GPU may still be working when a call returns. Whatever brings a result to the host waits, and throws DeviceError
// if the host's check of that result, or of any before it, has failed.
#pragma once

#include <vector>

#include "kernels/steps.hpp"
#include "kernels/tally.hpp"

namespace logis::kernels {

class DrawEngine {
 public:
  virtual ~DrawEngine() = default;

  /// Standard normals.
  virtual void normals(const RandomKey& key, Cells<float> out) = 0;

  virtual void run(const steps::Step& step) = 0;

  /// One for each column.
  virtual std::vector<Tally> tally(Cells<const double> values) = 0;
  virtual std::vector<CoMoments> co_moments(AnyCells a, AnyCells b) = 0;

  /// The `count` leading values of a column that has no NaN, in order.
  virtual std::vector<Ranked> largest(Cells<const double> values, size_t count) = 0;

  /// Overwrites some cells of a column.
  virtual void put(std::span<const Ranked> entries, Cells<double> values) = 0;

  /// Systematic resampling: as many ascending indices as there are weights, each taken in proportion to its weight.
  /// The weights sum to one.
  virtual std::vector<size_t> resample(Cells<const double> weights, double uniform) = 0;

  /// Not initialised.
  template <class T>
  Array<T> make(size_t rows, size_t columns = 1) {
    return {allocate(rows * columns * sizeof(T)), rows, columns};
  }

  template <class T>
  Array<T> upload(std::span<const T> values, size_t rows) {
    return {copy_from_host(std::as_bytes(values)), rows, values.size() / rows};
  }

  template <class T>
  Multiplier<T> multiplier(std::span<const T> values, size_t rows) {
    const auto copy = std::make_shared<std::vector<T>>(values.begin(), values.end());
    const Array<T> on_host({copy, copy->data()}, rows, values.size() / rows);
    return {is_on_host() ? on_host : upload(values, rows), on_host};
  }

  template <class T>
  std::vector<std::remove_const_t<T>> download(const Cells<T>& cells) {
    std::vector<std::remove_const_t<T>> values(cells.size());
    copy_to_host(cells, Cells<T>{values.data(), cells.rows, cells.columns});
    return values;
  }

  /// Has `fill` write cells of the backend's, which then end up in `on_host`.
  template <class T, class Fill>
  void deliver(Cells<T> on_host, const Fill& fill) {
    if (is_on_host()) return fill(on_host);
    const Array<T> cells = make<T>(on_host.rows, on_host.columns);
    fill(cells);
    copy_to_host(cells, on_host);
  }

  template <class T>
  Array<T> copy(const Array<T>& cells) {
    Array<T> out = make<T>(cells.rows, cells.columns);
    run(steps::Copy<T>{out, cells});
    return out;
  }

  /// These rows, in this order.
  template <class T>
  Array<T> take(const Array<T>& cells, std::span<const size_t> rows) {
    Array<T> out = make<T>(rows.size(), cells.columns);
    copy_rows(cells, rows, out);
    return out;
  }

 private:
  virtual bool is_on_host() const = 0;
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  virtual std::shared_ptr<void> copy_from_host(std::span<const std::byte> bytes) = 0;
  virtual void copy_to_host(AnyCells from, AnyCells to) = 0;
  virtual void copy_rows(AnyCells from, std::span<const size_t> rows, AnyCells to) = 0;
};

}  // namespace logis::kernels
