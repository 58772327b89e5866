#include "logis/predictor.hpp"

#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/posterior/equal_draws.hpp"
#include "host/posterior/realised.hpp"
#include "host/rows/arrays.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

constexpr double kWidestInterval = 0.9999;
constexpr size_t kDrawnCellsAtOnce = size_t{1} << 19U;
constexpr size_t kRowsToZeroInParallel = size_t{1} << 18U;

/// A vector must be zeroed, which for many rows is mostly page faults; so each has a thread, and asks for huge pages.
PredictionBuffers allocate(Predictions& predictions, size_t rows, const PredictOptions& options, int threads) {
  std::vector<std::vector<double>*> columns{&predictions.p, &predictions.sd};
  if (options.interval) columns.insert(columns.end(), {&predictions.lower, &predictions.upper});
  if (options.below) columns.push_back(&predictions.p_below);
  kernels::parallel_for(rows < kRowsToZeroInParallel ? 1 : thread_count(threads), columns.size(), [&](size_t k) {
    columns[k]->reserve(rows);
    host::prefer_huge_pages(columns[k]->data(), rows * sizeof(double));
    columns[k]->resize(rows);
  });
  return {predictions.p.data(), predictions.sd.data(), predictions.lower.data(), predictions.upper.data(),
          predictions.p_below.data()};
}

}  // namespace

void validate(const PredictOptions& options) {
  if (options.interval && !(*options.interval > 0 && *options.interval <= kWidestInterval))
    host::refuse("{} must be over 0 and at most {}", host::option("interval"), kWidestInterval);
  if (options.below && !(*options.below > 0 && *options.below < 1))
    host::refuse("{} must be between 0 and 1", host::option("below"));
}

host::EventSimulator& Predictor::Impl::simulator() {
  const std::scoped_lock lock(making_);
  if (!simulator_) simulator_ = std::make_shared<host::EventSimulator>(model, compute);
  return *simulator_;
}

std::shared_ptr<host::Scoring> Predictor::Impl::with_equal_draws(size_t count) {
  if (count == 0 || count > kMostPredictedDraws)
    host::refuse("{} must be from 1 to {}", host::option("draws"), kMostPredictedDraws);
  const std::scoped_lock lock(making_);
  if (with_equal_draws_ && with_equal_draws_->sums_in_group() == count) return with_equal_draws_;
  const host::Index width = state.sample.centre.size() + (state.multilevel ? state.multilevel->centre.size() : 0);
  require_memory(static_cast<double>(count) * host::kept_draw_bytes(static_cast<double>(width)), "that many draws",
                 compute);
  Compute own = host::on_cpu(compute);
  own.precision = Precision::float64;
  return with_equal_draws_ = std::make_shared<Scoring>(host::with_equal_draws(state, count), own, 0);
}

Predictor::Predictor(Model model, Compute compute, size_t expected_rows)
    : impl_(std::make_unique<Impl>(std::move(model), std::move(compute), expected_rows)) {}
Predictor::~Predictor() = default;
Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;

std::string Predictor::device() const { return impl_->device(); }

void Predictor::predict(const Data& data, const PredictionBuffers& out, const PredictOptions& options) const {
  validate(options);
  const kernels::Rows rows = host::rows_for(impl_->state.encoding, impl_->state.scaling.lower_terms, data);
  if (!options.new_levels.empty()) host::refuse("{} needs a model with groupings", host::option("new-levels"));
  if (rows.count == 0) return;
  if (out.p == nullptr || out.sd == nullptr || (options.interval && (out.lower == nullptr || out.upper == nullptr)) ||
      (options.below && out.p_below == nullptr)) {
    host::refuse("an output that was asked for is a null pointer");
  }
  impl_->score(rows, out, options, rows.device_pointer());
}

Predictions Predictor::predict(const Data& data, const PredictOptions& options) const {
  if (data.memory == Memory::device) host::refuse("data in device memory need output buffers there too");
  Predictions predictions;
  predict(data, allocate(predictions, data.features.rows, options, impl_->compute.threads), options);
  return predictions;
}

Predictions Predictor::predict(const Table& table, const PredictOptions& options) const {
  validate(options);
  const host::Outcome& outcome = impl_->state.encoding.outcome;
  Predictions predictions;
  const PredictionBuffers all = allocate(predictions, table.rows, options, impl_->compute.threads);
  predictions.notices = impl_->for_each_design(table, options, [&](host::Design& design, size_t first) {
    impl_->score(design, host::from_row(all, first), options);
    if (!design.has(outcome.column) || !(outcome.trials.empty() || design.has(outcome.trials))) return;
    predictions.successes.resize(table.rows);
    predictions.failures.resize(table.rows);
    kernels::OutcomeColumns seen;
    design.add_outcome(seen);
    for (size_t r = 0; r < design.row_count(); ++r) {
      const kernels::Observation row = seen.at(r);
      if (kernels::OutcomeSums::of(row).first_invalid_row == 0) continue;
      predictions.successes[first + r] = row.total_successes();
      predictions.failures[first + r] = row.total_failures();
    }
  });
  return predictions;
}

void Predictor::draws(const Table& table, size_t count, const PredictOptions& options,
                      const std::function<void(size_t, std::span<const double>)>& take) const {
  const std::shared_ptr<host::Scoring> scoring = impl_->with_equal_draws(count);
  const size_t step = kDrawnCellsAtOnce / count + 1;
  scoring->for_each_design(table, options, [&](host::Design& design, size_t first) {
    design.features();
    for (size_t start = 0; start < design.row_count(); start += step) {
      const size_t length = std::min(step, design.row_count() - start);
      std::vector<size_t> chosen;
      for (size_t r = start; r < start + length; ++r) {
        if (!design.is_blank(r)) chosen.push_back(r);
      }
      host::Matrix values = host::Matrix::Constant(host::to_index(count), host::to_index(length), NAN);
      scoring->for_each_probability(design, chosen, [&](std::span<const size_t> rows, const host::Matrix& p) {
        for (size_t k = 0; k < rows.size(); ++k) values.col(host::to_index(rows[k] - start)) = p.col(host::to_index(k));
      });
      take(first + start, host::span_of(values));
    }
  });
}

std::vector<double> Predictor::draws(const Table& table, size_t count, const PredictOptions& options) const {
  require_memory(sizeof(double) * static_cast<double>(count) * static_cast<double>(table.rows),
                 "that many draws of every row", impl_->compute);
  std::vector<double> all;
  all.reserve(table.rows * count);
  draws(table, count, options,
        [&](size_t /*first*/, std::span<const double> values) { all.insert(all.end(), values.begin(), values.end()); });
  return all;
}

}  // namespace logis
