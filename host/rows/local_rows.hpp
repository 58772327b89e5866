// Rows that are in this process, on the host or on a GPU.
#pragma once

#include "host/rows/row_source.hpp"

namespace logis::host {

class LocalRows final : public RowSource {
 public:
  /// `before` counts the rows of earlier parts that are used.
  explicit LocalRows(kernels::Rows rows, RowNumbers numbers = {}, size_t before = 0)
      : raw_(std::move(rows)), numbers_(numbers), before_(before) {}

  size_t count() const override { return raw_.count; }
  bool is_at_hand() const override { return true; }
  const void* device_pointer() const override { return raw_.device_pointer(); }

  /// If it chooses a GPU, the rows go there now.
  int start(const Compute& compute, const Work& work) override;
  CheckedRows check(const Encoding& encoding) override;
  kernels::ColumnStatistics column_statistics(const std::vector<size_t>& columns,
                                              std::span<const kernels::Clip> clips) override;
  FetchedRows fetch(const std::vector<size_t>& columns, size_t step) override;
  void standardise(const ColumnScales& scales) override { scales.apply(rows_); }
  std::unique_ptr<kernels::Likelihood> likelihood(kernels::Backend& backend, size_t step) override;
  kernels::ThinnedRows thin(const kernels::Frame& frame, const kernels::ThinningGoal& goal, int threads) override {
    return kernels::cpu::thin(rows_, frame, goal, threads);
  }
  Loo leave_one_out(kernels::Backend& backend, const kernels::DrawSet& draws, double pareto_k_limit) override;
  double check_seconds() const override { return preparer_->check_seconds(); }

 private:
  kernels::Rows every(size_t step) const;

  kernels::Rows raw_;
  RowNumbers numbers_;
  size_t before_;
  Compute compute_;
  std::unique_ptr<kernels::Backend> preparer_;  ///< For the passes before the sampling.
  kernels::Rows rows_;
};

}  // namespace logis::host
