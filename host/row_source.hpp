// The rows of a fit, in this process or elsewhere. Features are raw until `standardise` is called.
#pragma once

#include "host/inference/sample.hpp"
#include "host/model/encoding.hpp"
#include "host/model/profile.hpp"
#include "kernels/backend.hpp"
#include "logis/model.hpp"
#include "logis/options.hpp"

namespace logis::host {

struct Scaling;

using kernels::FetchedRows;

struct CheckedSurvey : kernels::Survey {
  std::uint64_t gaps = 0;  ///< A hash of where rows were dropped; the hashes of parts add up.

  /// Of the outcomes, and of which rows were used.
  std::uint64_t fingerprint() const { return outcome.fingerprint + gaps; }
};

class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual size_t count() const = 0;

  /// Otherwise the rows are summed where they are, and this process needs no GPU.
  virtual bool is_at_hand() const = 0;

  /// Throws, naming the row and the column, at a cell that cannot be fitted.
  virtual CheckedSurvey check(const Encoding& encoding) = 0;

  virtual kernels::Survey survey(const std::vector<size_t>& columns, std::span<const kernels::Clip> clips) = 0;

  /// Every `step`-th row of these columns, or of all if there are none.
  virtual FetchedRows fetch(const std::vector<size_t>& columns, size_t step) = 0;

  virtual void standardise(const Scaling& scaling) = 0;

  /// Of every `step`-th row, or of some sample like it. Rows that are at hand are summed by `backend`.
  virtual std::unique_ptr<kernels::Likelihood> likelihood(kernels::Backend& backend, size_t step) = 0;

  /// Only what belongs to each row, and the sum of their effective parameters.
  virtual Loo leave_each_out(kernels::Backend& backend, const Sample& sample) = 0;

  /// What this process has spent on checking a GPU's surveys.
  virtual double check_seconds() const { return 0; }

  /// Why the CPU took over from a GPU elsewhere; empty if it did not.
  virtual std::string fallback_notice() const { return {}; }
};

class LocalRows final : public RowSource {
 public:
  /// If `device` is a GPU, the rows start on their way there now. `before` counts the rows of earlier parts that are
  /// used.
  LocalRows(kernels::Rows rows, RowNumbers numbers, Compute compute, int device, size_t before = 0);

  size_t count() const override { return rows_.count; }
  bool is_at_hand() const override { return true; }
  CheckedSurvey check(const Encoding& encoding) override;
  kernels::Survey survey(const std::vector<size_t>& columns, std::span<const kernels::Clip> clips) override;
  FetchedRows fetch(const std::vector<size_t>& columns, size_t step) override;
  void standardise(const Scaling& scaling) override;
  std::unique_ptr<kernels::Likelihood> likelihood(kernels::Backend& backend, size_t step) override;
  Loo leave_each_out(kernels::Backend& backend, const Sample& sample) override;
  double check_seconds() const override { return beside_->check_seconds(); }

 private:
  kernels::Rows every(size_t step) const;

  kernels::Rows rows_;
  RowNumbers numbers_;
  Compute compute_;
  size_t before_;
  std::unique_ptr<kernels::Backend> beside_;  ///< For the passes that prepare a fit.
};

}  // namespace logis::host
