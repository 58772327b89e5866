// The rows of a fit, in this process or elsewhere. Features are raw until `standardise` is called.
#pragma once

#include "host/base/devices.hpp"
#include "host/design/table_source.hpp"
#include "kernels/cpu/thinning.hpp"
#include "logis/model.hpp"

namespace logis::host {

using kernels::FetchedRows;

/// The standardised column j is (x - centre[j]) / scale[j].
struct ColumnScales {
  std::vector<double> centre{};
  std::vector<double> scale{};

  void apply(kernels::Rows& rows) const {
    rows.centre = centre;
    for (size_t j = 0; j < scale.size(); ++j) rows.inverse_scale[j] = 1 / scale[j];
  }
};

struct CheckedRows {
  kernels::ColumnStatistics statistics{};
  std::uint64_t gaps = 0;  ///< A hash of where rows were dropped; the hashes of parts add up.

  /// Of the outcomes, and of which rows were used.
  std::uint64_t fingerprint() const { return statistics.outcome.fingerprint + gaps; }
};

class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual size_t count() const = 0;

  /// Otherwise the rows are summed where they are, and this process needs no GPU.
  virtual bool is_at_hand() const = 0;

  /// One of the rows' arrays if they are on a GPU, else null.
  virtual const void* device_pointer() const { return nullptr; }

  /// Begins a job from the raw rows, or begins it again, and returns the device that this process should use.
  virtual int start(const Compute& compute, const Work& work) = 0;

  /// Throws, naming the row and the column, at a cell that cannot be fitted.
  virtual CheckedRows check(const Encoding& encoding) = 0;

  virtual kernels::ColumnStatistics column_statistics(const std::vector<size_t>& columns,
                                                      std::span<const kernels::Clip> clips) = 0;

  /// Every `step`-th row of these columns, or of all if there are none.
  virtual FetchedRows fetch(const std::vector<size_t>& columns, size_t step) = 0;

  virtual void standardise(const ColumnScales& scales) = 0;

  /// Of every `step`-th row, or of some sample like it. Rows that are at hand are summed by `backend`.
  virtual std::unique_ptr<kernels::Likelihood> likelihood(kernels::Backend& backend, size_t step) = 0;

  /// The rows must be in host memory. Those that are kept come back only if they are in this process.
  virtual kernels::ThinnedRows thin(const kernels::Frame& frame, const kernels::ThinningGoal& goal, int threads) = 0;

  /// Of the rows that such a call kept where they are.
  virtual std::unique_ptr<kernels::Likelihood> likelihood_of_kept(const kernels::Frame& /*frame*/,
                                                                  const kernels::ThinningGoal& /*goal*/) {
    return nullptr;
  }

  /// Only what belongs to each row, and the sum of their effective parameters.
  virtual Loo leave_one_out(kernels::Backend& backend, const kernels::DrawSet& draws, double pareto_k_limit) = 0;

  /// What this process has spent on checking a GPU's column statistics.
  virtual double check_seconds() const { return 0; }

  /// Why the CPU took over from a GPU elsewhere, if it did.
  virtual std::optional<Notice> fallback_notice() const { return {}; }
};

/// A table that becomes rows once its encoding is learnt.
class EncodableTable : public TableSource {
 public:
  /// They last as long as this object.
  virtual RowSource& encode(const Encoding& encoding) = 0;
};

}  // namespace logis::host
