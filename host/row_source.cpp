#include "host/row_source.hpp"

#include "host/machine.hpp"
#include "host/model/checks.hpp"
#include "host/model/scaling.hpp"
#include "host/posterior/loo.hpp"

namespace logis::host {

LocalRows::LocalRows(kernels::Rows rows, RowNumbers numbers, Compute compute, int device, size_t before)
    : rows_(std::move(rows)),
      numbers_(numbers),
      compute_(std::move(compute)),
      before_(before),
      beside_(make_backend(
          trim_threads(compute_, {200.0 * static_cast<double>(rows_.count), static_cast<double>(rows_.width())}),
          device)) {
  rows_ = beside_->place(std::move(rows_));
}

CheckedSurvey LocalRows::check(const Encoding& encoding) {
  CheckedSurvey found{beside_->survey(rows_, {})};
  require_sound_rows(found, *beside_, rows_, encoding, numbers_);
  // Rows dropped after the last one kept leave the same rows.
  for (size_t r = 0; r < rows_.count && (!numbers_.kept.empty() || numbers_.first != before_); ++r) {
    found.gaps += (numbers_(r) - 1 - (before_ + r)) * (before_ + r + 1) * 0x9e3779b97f4a7c15;
  }
  return found;
}

kernels::Survey LocalRows::survey(const std::vector<size_t>& columns, std::span<const kernels::Clip> clips) {
  return beside_->survey(rows_.select(columns), clips);
}

FetchedRows LocalRows::fetch(const std::vector<size_t>& columns, size_t step) {
  const kernels::Rows chosen = columns.empty() ? every(step) : every(step).select(columns);
  FetchedRows fetched{chosen.width(), std::vector<double>(chosen.count * chosen.width()),
                      std::vector<kernels::Observation>(chosen.count)};
  beside_->fetch(chosen, fetched.features.data(), fetched.observations.data());
  return fetched;
}

void LocalRows::standardise(const Scaling& scaling) { scaling.apply(rows_); }

std::unique_ptr<kernels::Likelihood> LocalRows::likelihood(kernels::Backend& backend, size_t step) {
  return backend.likelihood(every(step));
}

Loo LocalRows::leave_each_out(kernels::Backend& backend, const Sample& sample) {
  return host::leave_each_out(backend, rows_, sample, numbers_, compute_);
}

kernels::Rows LocalRows::every(size_t step) const {
  const size_t first = std::min(kernels::round_up(before_, step) - before_, rows_.count);
  return rows_.slice(first, kernels::divide_up(rows_.count - first, step), step);
}

}  // namespace logis::host
