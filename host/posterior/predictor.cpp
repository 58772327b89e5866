#include "logis/predictor.hpp"

#include <atomic>
#include <mutex>
#include <numeric>

#include "host/base/devices.hpp"
#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/base/progress.hpp"
#include "host/base/quantiles.hpp"
#include "host/design/design.hpp"
#include "host/posterior/draw_set.hpp"
#include "host/posterior/model_state.hpp"
#include "host/rows/arrays.hpp"
#include "host/table/cells.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

constexpr double kEncodedBytes = 64e6;      // of a table's rows at a time
constexpr double kProductsInReport = 2e10;  // about a tenth of a second on a small CPU
constexpr double kProductsInGpuReport = 2e13;
constexpr size_t kLeastRowsInReport = 1024;
constexpr size_t kLeastEncodedRows = 256;
constexpr double kWidestInterval = 0.9999;
constexpr size_t kRowsToZeroInParallel = size_t{1} << 18U;
constexpr size_t kCellsInGpuTotals = size_t{1} << 24U;  // groups x draws in one call

using host::Design;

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

kernels::Scores scores_from(const PredictionBuffers& out, size_t first, const PredictOptions& options) {
  kernels::Scores scores{out.p + first, out.sd + first};
  if (options.interval) {
    scores.lower = out.lower + first;
    scores.upper = out.upper + first;
    scores.tail_share = (1 - *options.interval) / 2;
  }
  if (options.below) {
    scores.below = out.p_below + first;
    scores.threshold_logit = std::log(*options.below) - std::log1p(-*options.below);
  }
  return scores;
}

}  // namespace

void validate(const PredictOptions& options) {
  if (options.interval && !(*options.interval > 0 && *options.interval <= kWidestInterval))
    host::refuse("{} must be over 0 and at most {}", host::option("interval"), kWidestInterval);
  if (options.below && !(*options.below > 0 && *options.below < 1))
    host::refuse("{} must be between 0 and 1", host::option("below"));
}

class Predictor::Impl {
 public:
  Impl(Model fitted, Compute compute, size_t expected_rows)
      : model(std::move(fitted)), state(model.state()), compute(std::move(compute)), expected_rows_(expected_rows) {
    host::validate(this->compute);
    if (this->compute.device != "auto") engine(0, nullptr);
  }

  void score(kernels::Rows rows, const PredictionBuffers& out, const PredictOptions& options,
             const void* on_device = nullptr) {
    state.scaling.apply(rows);
    const double row_products =
        host::Work{static_cast<double>(state.sample.stored()), static_cast<double>(rows.width())}.products();
    on_engine(rows.count, on_device, [&](Engine& chosen) {
      const double products = chosen.device == host::kCpu ? kProductsInReport : kProductsInGpuReport;
      const size_t step =
          compute.progress ? static_cast<size_t>(products / row_products) + kLeastRowsInReport : rows.count;
      if (step >= rows.count) return chosen.scorer->score(rows, scores_from(out, 0, options));
      for (size_t first = 0; first < rows.count; first += step) {
        host::report(compute, "scoring", static_cast<double>(first) / static_cast<double>(rows.count));
        chosen.scorer->score(rows.slice(first, std::min(step, rows.count - first)), scores_from(out, first, options));
      }
    });
  }

  void add_totals(kernels::Rows rows, const std::int32_t* groups, std::span<double* const> sums) {
    state.scaling.apply(rows);
    // A GPU holds its totals apart until they are checked, so it takes few rows at a time if the groups are many.
    const size_t most_groups = kCellsInGpuTotals / host::to_size(state.sample.count()) + 1;
    for (size_t first = 0; first < rows.count;) {
      on_engine(rows.count, nullptr, [&](Engine& chosen) {
        const bool at_once = chosen.device == host::kCpu || sums.size() <= most_groups;
        const size_t count = std::min(at_once ? rows.count : most_groups, rows.count - first);
        chosen.scorer->add_totals(rows.slice(first, count), groups + first, sums.data());
        first += count;
      });
    }
  }

  /// Calls `body(part, design, first_row)` on as few parts of the table as keep its encoded columns small.
  template <class Body>
  std::vector<RowNotice> for_each_design(const Table& table, const PredictOptions& options, const Body& body) const {
    host::require_shape(table);
    model.column_needs(host::names_of(table));  // for its clearer error
    const size_t step =
        std::max<size_t>(static_cast<size_t>(kEncodedBytes / Design::bytes_per_row(state.encoding)), kLeastEncodedRows);
    std::vector<RowNotice> notices;
    for (size_t first = 0; first < table.rows; first += step) {
      std::vector<size_t> rows(step < table.rows ? std::min(step, table.rows - first) : 0);
      std::iota(rows.begin(), rows.end(), first);
      const Table copy = rows.empty() ? Table{} : host::take_rows(table, rows);
      const Table& part = step < table.rows ? copy : table;
      Design design(part, state.encoding,
                    options.refuse_missing ? Design::Unscorable::refuse : Design::Unscorable::blank, {part.first_row});
      body(part, design, first);
      merge(notices, design.notices());
    }
    return notices;
  }

  std::string device() {
    const std::scoped_lock lock(mutex_);
    return latest_ == nullptr ? "cpu" : latest_->backend->name();
  }

  const Model model;
  const ModelState& state;
  const Compute compute;

 private:
  struct Engine {
    int device = host::kCpu;
    std::unique_ptr<kernels::Backend> backend;
    std::unique_ptr<kernels::Scorer> scorer;
  };

  /// Does `work` on the engine that suits it, or else on the CPU's, where all later work then stays.
  template <class Work>
  void on_engine(size_t rows, const void* on_device, const Work& work) {
    try {
      work(engine(rows, on_device));
    } catch (const DeviceError& error) {
      if (!host::may_fall_back(compute, on_device)) throw;
      if (!has_gpu_failed_.exchange(true)) host::announce_fallback(compute, error.marked());
      work(engine(rows, on_device));
    }
  }

  Engine& engine(size_t rows, const void* on_device) {
    const std::scoped_lock lock(mutex_);
    // A job of known size stays where it began, so that all its rows get the same rounding.
    const bool avoids_gpu = has_gpu_failed_ && on_device == nullptr;
    if (expected_rows_ > 0 && latest_ != nullptr && on_device == nullptr && !avoids_gpu) return *latest_;
    const auto count = static_cast<double>(std::max(rows, expected_rows_));
    const auto width = static_cast<double>(state.sample.centre.size());
    const host::Work work{count * static_cast<double>(state.sample.stored()), width, sizeof(double) * count * width, 2,
                          count * width * width};
    const int device = avoids_gpu ? host::kCpu : host::choose_device(compute, work, on_device);
    Engine& found = engines_[device];
    if (!found.scorer) {
      found.device = device;
      found.backend = host::make_backend(compute, device);
      found.scorer = found.backend->scorer(host::PreparedDraws(state.sample, compute).set());
    }
    latest_ = &found;
    return found;
  }

  size_t expected_rows_;
  std::atomic<bool> has_gpu_failed_ = false;
  std::mutex mutex_;
  std::map<int, Engine> engines_;
  Engine* latest_ = nullptr;
};

Predictor::Predictor(Model model, Compute compute, size_t expected_rows)
    : impl_(std::make_unique<Impl>(std::move(model), std::move(compute), expected_rows)) {}
Predictor::~Predictor() = default;
Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;

std::string Predictor::device() const { return impl_->device(); }

void Predictor::predict(const Data& data, const PredictionBuffers& out, const PredictOptions& options) const {
  validate(options);
  const kernels::Rows rows = host::rows_for(impl_->state.encoding, data);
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
  const auto has = [&](const std::string& name) {
    return std::ranges::count_if(table.columns, [&](const Column& column) {
             return column.name == name && column.type != ColumnType::unread;
           }) == 1;
  };
  const bool has_outcome = has(outcome.column) && (outcome.trials.empty() || has(outcome.trials));
  Predictions predictions;
  const PredictionBuffers all = allocate(predictions, table.rows, options, impl_->compute.threads);
  predictions.successes.resize(has_outcome ? table.rows : 0);
  predictions.failures.resize(has_outcome ? table.rows : 0);
  predictions.notices = impl_->for_each_design(table, options, [&](const Table& part, Design& design, size_t first) {
    const kernels::Scores from = scores_from(all, first, options);
    impl_->score(design.features(), {from.mean, from.sd, from.lower, from.upper, from.below}, options);
    kernels::OutcomeColumns seen;
    if (has_outcome) design.add_outcome(seen);
    for (size_t r = 0; r < part.rows && has_outcome; ++r) {
      const kernels::Observation row = seen.at(r);
      if (kernels::OutcomeSums::of(row).first_invalid_row == 0) continue;
      predictions.successes[first + r] = row.total_successes();
      predictions.failures[first + r] = row.total_failures();
    }
  });
  return predictions;
}

std::vector<RowNotice> Predictor::add_totals(const Table& table, Totals& totals, const PredictOptions& options) const {
  const size_t by = find_column(host::names_of(table), totals.by);
  host::require_read(table.columns[by]);
  const size_t draws =
      kernels::round_up(host::to_size(impl_->state.sample.count()), host::to_size(impl_->state.sample.stored()));
  return impl_->for_each_design(table, options, [&](const Table& part, Design& design, size_t /*first*/) {
    kernels::Rows rows = design.features();
    if (!totals.exposure.empty()) {
      const std::span<const double> exposure = design.numbers(totals.exposure);
      design.exclude([&](size_t r) { return std::isnan(exposure[r]); },
                     "the exposure " + quote(totals.exposure) + " is missing");
      rows.outcome.weights.values = exposure.data();
    }
    const Column labels = host::as_text(part.columns[by]);
    std::vector<std::int32_t> codes(part.rows);
    std::vector<size_t> counts(labels.levels.size() + 1);
    for (size_t r = 0; r < part.rows; ++r) {
      codes[r] = design.is_blank(r) ? -1 : std::max(labels.codes[r] + 1, 0);
      if (codes[r] >= 0) ++counts[static_cast<size_t>(codes[r])];
    }
    std::vector<Totals::Group*> groups(counts.size());
    for (size_t k = 0; k < counts.size(); ++k) {
      const std::string_view label = k == 0 ? "" : trim(labels.levels[k - 1]);
      if (counts[k] > 0) groups[k] = &totals.groups[std::string(label)];
    }
    require_memory(
        sizeof(double) * static_cast<double>(totals.groups.size() * draws),
        fmt::format("{} with {} groups and {} draws", host::option("totals-by"), totals.groups.size(), draws),
        impl_->compute);
    std::vector<double*> sums(counts.size());
    for (size_t k = 0; k < counts.size(); ++k) {
      if (counts[k] == 0) continue;
      groups[k]->rows += counts[k];
      groups[k]->sums.resize(draws);
      sums[k] = groups[k]->sums.data();
    }
    impl_->add_totals(rows, codes.data(), sums);
  });
}

std::vector<GroupTotal> Predictor::summarise(const Totals& totals, double interval) const {
  validate(PredictOptions{interval});
  const host::Sample& sample = impl_->state.sample;
  std::vector<GroupTotal> results;
  for (const auto& [name, group] : totals.groups) {
    if (group.sums.size() < host::to_size(sample.count())) host::refuse("these totals come from another model");
    const std::span<const double> sums(group.sums.data(), host::to_size(sample.count()));
    const host::Estimate moments = host::estimate(sample, host::to_vector(sums));
    const std::vector<double> bounds = host::values_at_weights(sums, host::span_of(sample.weights),
                                                               std::array{(1 - interval) / 2, (1 + interval) / 2});
    results.push_back({name, group.rows, moments.mean, moments.sd, bounds[0], bounds[1]});
  }
  return results;
}

}  // namespace logis
