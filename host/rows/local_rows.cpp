#include "host/rows/local_rows.hpp"

#include "host/base/memory.hpp"
#include "host/base/progress.hpp"
#include "host/rows/checks.hpp"
#include "kernels/random.hpp"

namespace logis::host {
namespace {

constexpr double kPairsLikePreparingARow = 200;
constexpr size_t kLeftOutRowsInReport = 16384;
constexpr size_t kFetchedCells = size_t{1} << 22U;
constexpr std::uint64_t kGapHashFactor = 0x9e3779b97f4a7c15;

}  // namespace

int LocalRows::start(const Compute& compute, const Work& work) {
  const int device = choose_device(compute, work, device_pointer());
  const Work preparing{kPairsLikePreparingARow * static_cast<double>(count()), static_cast<double>(raw_.width())};
  compute_ = compute;
  rows_ = {};
  preparer_ = make_backend(trim_threads(compute, preparing), device);
  rows_ = preparer_->place(raw_);
  return device;
}

CheckedRows LocalRows::check(const Encoding& encoding) {
  CheckedRows found{preparer_->column_statistics(rows_, {})};
  require_sound_rows(found.statistics, *preparer_, rows_, encoding, numbers_);
  // Rows dropped after the last one kept leave the same rows.
  for (size_t r = 0; r < rows_.count && (!numbers_.kept.empty() || numbers_.first != before_); ++r)
    found.gaps += (numbers_(r) - 1 - (before_ + r)) * (before_ + r + 1) * kGapHashFactor;
  return found;
}

kernels::ColumnStatistics LocalRows::column_statistics(const std::vector<size_t>& columns,
                                                       std::span<const kernels::Clip> clips) {
  return preparer_->column_statistics(rows_.select(columns), clips);
}

FetchedRows LocalRows::fetch(const std::vector<size_t>& columns, size_t step) {
  const kernels::Rows chosen = columns.empty() ? every(step) : every(step).select(columns);
  FetchedRows fetched{chosen.width(), std::vector<double>(chosen.count * chosen.width()),
                      std::vector<kernels::Observation>(chosen.count)};
  preparer_->fetch(chosen, fetched.features.data(), fetched.observations.data());
  return fetched;
}

std::unique_ptr<kernels::Likelihood> LocalRows::likelihood(kernels::Backend& backend, size_t step) {
  return backend.likelihood(every(step));
}

Loo LocalRows::leave_one_out(kernels::Backend& backend, const kernels::DrawSet& draws, double pareto_k_limit) {
  const std::unique_ptr<kernels::Scorer> scorer = backend.scorer(draws);
  const bool weighted = rows_.outcome.weights.values != nullptr;
  const size_t step = std::min(kLeftOutRowsInReport, kFetchedCells / rows_.width());
  const size_t width = rows_.width();
  Loo loo{.order_sums = std::vector<double>(width)};
  for (std::vector<double>* values : {&loo.pointwise, &loo.pareto_k, &loo.weights}) {
    if (values == &loo.weights && !weighted) continue;
    values->reserve(count());
    prefer_huge_pages(values->data(), count() * sizeof(double));
  }
  const size_t length = std::min(step, count());
  std::vector<kernels::LeftOut> left_out(length);
  std::vector<kernels::Observation> observations(length);
  std::vector<double> features(length * width);
  for (size_t first = 0; first < count(); first += step) {
    report(compute_, "leaving each row out", static_cast<double>(first) / static_cast<double>(count()));
    const kernels::Rows part = rows_.slice(first, std::min(step, count() - first));
    scorer->leave_one_out(part, left_out.data());
    backend.fetch(part, features.data(), observations.data());
    for (size_t r = 0; r < part.count; ++r) {
      const double weight = weighted ? observations[r].weight : 1;
      const double factor = kernels::cheap_uniform(before_ + first + r) - 0.5;
      for (size_t j = 0; j < width; ++j) loo.order_sums[j] += factor * features[r * width + j];
      if (weighted) loo.weights.push_back(weight);
      loo.pointwise.push_back(left_out[r].elpd);
      loo.pareto_k.push_back(left_out[r].pareto_k);
      loo.effective_parameters += weight * (left_out[r].log_predictive_density - left_out[r].elpd);
      if (weight > 0 && !(left_out[r].pareto_k < pareto_k_limit)) loo.high_k_rows.push_back(numbers_(first + r));
    }
  }
  return loo;
}

kernels::Rows LocalRows::every(size_t step) const {
  const size_t first = std::min(kernels::round_up(before_, step) - before_, rows_.count);
  return rows_.slice(first, kernels::divide_up(rows_.count - first, step), step);
}

}  // namespace logis::host
