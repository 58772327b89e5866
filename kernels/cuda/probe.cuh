// Fetching a few rows of some arrays, for a check.
#pragma once

#include "kernels/cuda/session.hpp"
#include "kernels/cuda/threads.cuh"

namespace logis::kernels::cuda {

/// The cells of several small views, one view after another, in double.
class Probe {
 public:
  void add(AnyCells cells) {
    views_[count_] = {cells.values, cells.rows, cells.stride, size_, cells.is_double};
    size_ += cells.rows * cells.columns;
    ++count_;
  }

  /// As they are once the work queued so far is done.
  Fetched<double> fetch(Session& session) const {
    const Array<double> out = session.make<double>(size_);
    copy_cells(session.stream(), *this, out);
    return session.fetch(out);
  }

  static void copy_cells(cudaStream_t stream, const Probe& probe, Cells<double> out) {
    for_each(stream, out.rows, [=] __device__(size_t i) {
      View view = probe.views_[0];
#pragma unroll
      for (size_t k = 1; k < kMostViews; ++k) {
        if (k < probe.count_ && probe.views_[k].offset <= i) view = probe.views_[k];
      }
      const size_t at = (i - view.offset) / view.rows * view.stride + (i - view.offset) % view.rows;
      out(i) =
          view.is_double ? static_cast<const double*>(view.values)[at] : static_cast<const float*>(view.values)[at];
    });
  }

 private:
  static constexpr size_t kMostViews = 8;

  struct View {
    const void* values;
    size_t rows, stride, offset;
    bool is_double;
  };

  View views_[kMostViews] = {};
  size_t count_ = 0;
  size_t size_ = 0;
};

inline Fetched<double> probe(Session& session, std::initializer_list<AnyCells> views) {
  Probe all;
  for (const AnyCells& cells : views) all.add(cells);
  return all.fetch(session);
}

}  // namespace logis::kernels::cuda
