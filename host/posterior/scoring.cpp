#include "host/posterior/scoring.hpp"

#include <numeric>
#include <utility>

#include "host/base/messages.hpp"
#include "host/base/progress.hpp"
#include "host/posterior/draw_set.hpp"
#include "host/posterior/unseen_levels.hpp"
#include "host/posterior/varying_rows.hpp"
#include "logis/devices.hpp"

namespace logis::host {
namespace {

constexpr double kEncodedBytes = 64e6;      // of a table's rows at a time
constexpr double kProductsInReport = 2e10;  // about a tenth of a second on a small CPU
constexpr double kProductsInGpuReport = 2e13;
constexpr size_t kLeastRowsInReport = 1024;
constexpr double kRowsPerCoefficientOfNormalRows = 1000;  // in the fit; most rows then need no pairs on the CPU
constexpr double kPairsLikeANormalRowsCell = 4;
constexpr size_t kLeastEncodedRows = 256;
constexpr size_t kCellsInGpuTotals = size_t{1} << 24U;  // groups x draws in one call
constexpr size_t kProbabilitiesAtOnce = size_t{1} << 19U;
constexpr size_t kMostModelsKept = 16;  // for unseen levels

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

PredictionBuffers from_row(const PredictionBuffers& all, size_t first) {
  const auto from = [&](double* column) { return column == nullptr ? nullptr : column + first; };
  return {from(all.p), from(all.sd), from(all.lower), from(all.upper), from(all.p_below)};
}

Scoring::Scoring(Model fitted, Compute compute, size_t expected_rows)
    : model(std::move(fitted)), state(model.state()), compute(std::move(compute)), expected_rows_(expected_rows) {
  validate(this->compute);
  if (this->compute.device != "auto") engine(0, true, nullptr);
}

/// Does `work` on the engine that suits it, or else on the CPU's, where all later work then stays.
template <class Job>
void Scoring::on_engine(size_t rows, bool needs_draws, const void* on_device, const Job& work) {
  try {
    work(engine(rows, needs_draws, on_device));
  } catch (const DeviceError& error) {
    if (!may_fall_back(compute, on_device)) throw;
    if (!has_gpu_failed_.exchange(true)) announce_fallback(compute, error.marked());
    work(engine(rows, needs_draws, on_device));
  }
}

Scoring::Engine& Scoring::engine(size_t rows, bool needs_draws, const void* on_device) {
  const std::scoped_lock lock(mutex_);
  // A job of known size stays where it began, so that all its rows get the same rounding.
  const bool avoids_gpu = has_gpu_failed_ && on_device == nullptr;
  if (expected_rows_ > 0 && latest_ != nullptr && on_device == nullptr && !avoids_gpu) return *latest_;
  const auto count = static_cast<double>(std::max(rows, expected_rows_));
  const auto width = static_cast<double>(state.sample.centre.size());
  const bool has_normal_rows = !needs_draws && compute.precision == Precision::automatic &&
                               state.encoding.groupings.empty() &&
                               static_cast<double>(state.summary.rows) >= kRowsPerCoefficientOfNormalRows * width;
  const Work work{
      count * (has_normal_rows ? kPairsLikeANormalRowsCell * width : static_cast<double>(state.sample.stored())), width,
      sizeof(double) * count * width, 2, count * width * width};
  const int device = avoids_gpu ? kCpu : choose_device(compute, work, on_device);
  Engine& found = engines_[device];
  if (!found.scorer) {
    found.device = device;
    found.backend = make_backend(compute, device);
    found.scorer = found.backend->scorer(PreparedDraws(state, compute).set());
  }
  latest_ = &found;
  return found;
}

template <class Body>
void Scoring::for_unseen_levels(Design& design, const Body& body) {
  for (const auto& entry : design.rows_with_unseen_levels()) {
    const std::vector<size_t>& variables = entry.first;
    std::unique_lock lock(mutex_);
    if (with_drawn_levels_.size() == kMostModelsKept && !with_drawn_levels_.contains(variables))
      with_drawn_levels_.erase(with_drawn_levels_.begin());
    std::shared_ptr<Scoring>& kept = with_drawn_levels_[variables];
    if (!kept) {
      Compute own = has_gpu_failed_ ? on_cpu(compute) : compute;
      own.on_fallback = [this](const Notice& notice) {
        if (!has_gpu_failed_.exchange(true) && compute.on_fallback) compute.on_fallback(notice);
      };
      kept =
          std::make_shared<Scoring>(Model(std::make_shared<ModelState>(with_drawn_levels(state, variables))), own, 0);
    }
    const std::shared_ptr<Scoring> scoring = kept;
    lock.unlock();
    const Table part = design.filtered_rows(entry.second);
    Design own(
        part, scoring->state.encoding,
        {.is_filtered = true, .letter_case = design.rules().letter_case, .new_levels = design.rules().new_levels}, {});
    scoring->with_varying_terms(own, own.features(), [&](const kernels::Rows& features, size_t first) {
      body(*scoring, features, std::span(entry.second).subspan(first, features.count));
    });
  }
}

void Scoring::with_varying_terms(Design& design, const kernels::Rows& features,
                                 const std::function<void(const kernels::Rows&, size_t)>& body) const {
  if (state.encoding.groupings.empty()) return body(features, 0);
  std::vector<GroupIndex> levels;
  for (const Grouping& grouping : state.encoding.groupings) levels.push_back(design.levels_of(grouping));
  kernels::Rows effect_columns = design.effect_columns();
  state.multilevel->columns.apply(effect_columns);
  for_varying_rows(state, features, effect_columns, levels, thread_count(compute.threads), body);
}

void Scoring::score(kernels::Rows rows, const PredictionBuffers& out, const PredictOptions& options,
                    const void* on_device) {
  state.scaling.apply(rows);
  const double row_products =
      Work{static_cast<double>(state.sample.stored()), static_cast<double>(rows.width())}.products();
  on_engine(rows.count, options.interval || options.below, on_device, [&](Engine& chosen) {
    const double products = chosen.device == kCpu ? kProductsInReport : kProductsInGpuReport;
    const size_t step =
        compute.progress ? static_cast<size_t>(products / row_products) + kLeastRowsInReport : rows.count;
    if (step >= rows.count) return chosen.scorer->score(rows, scores_from(out, 0, options));
    for (size_t first = 0; first < rows.count; first += step) {
      report(compute, "scoring", static_cast<double>(first) / static_cast<double>(rows.count));
      chosen.scorer->score(rows.slice(first, std::min(step, rows.count - first)), scores_from(out, first, options));
    }
  });
}

void Scoring::score(Design& design, const PredictionBuffers& out, const PredictOptions& options) {
  with_varying_terms(design, design.features(), [&](const kernels::Rows& features, size_t first) {
    score(features, from_row(out, first), options);
  });
  for_unseen_levels(design, [&](Scoring& scoring, const kernels::Rows& features, std::span<const size_t> rows) {
    const std::array columns{out.p, out.sd, options.interval ? out.lower : nullptr,
                             options.interval ? out.upper : nullptr, options.below ? out.p_below : nullptr};
    Matrix own(rows.size(), columns.size());
    scoring.score(features, {&own(0, 0), &own(0, 1), &own(0, 2), &own(0, 3), &own(0, 4)}, options);
    for (size_t k = 0; k < columns.size(); ++k) {
      for (size_t r = 0; r < rows.size() && columns.at(k) != nullptr; ++r)
        columns.at(k)[rows[r]] = own(to_index(r), to_index(k));
    }
  });
}

void Scoring::add_totals(Design& design, kernels::Rows rows, std::span<const double> exposure,
                         std::vector<std::int32_t> groups, std::span<double* const> sums, double shift) {
  for_unseen_levels(design, [&](Scoring& scoring, kernels::Rows features, std::span<const size_t> chosen) {
    std::vector<double> own_exposure;
    std::vector<std::int32_t> own_groups;
    for (const size_t r : chosen) {
      own_exposure.push_back(exposure[r]);
      own_groups.push_back(std::exchange(groups[r], -1));
    }
    features.outcome.weights.values = own_exposure.data();
    scoring.add_totals(std::move(features), own_groups.data(), sums, shift);
  });
  rows.outcome.weights.values = exposure.data();
  with_varying_terms(design, rows, [&](const kernels::Rows& features, size_t first) {
    add_totals(features, &groups[first], sums, shift);
  });
}

void Scoring::add_totals(kernels::Rows rows, const std::int32_t* groups, std::span<double* const> sums, double shift) {
  std::vector<double> shifted(shift == 0 ? 0 : rows.count);
  for (size_t r = 0; r < shifted.size(); ++r) shifted[r] = rows.outcome.offsets.at(r) + shift;
  if (!shifted.empty()) rows.outcome.offsets = {shifted.data()};
  state.scaling.apply(rows);
  // A GPU holds its totals apart until they are checked, so it takes few rows at a time if the groups are many.
  const size_t most_groups = kCellsInGpuTotals / to_size(state.sample.count()) + 1;
  for (size_t first = 0; first < rows.count;) {
    on_engine(rows.count, false, nullptr, [&](Engine& chosen) {
      const bool at_once = chosen.device == kCpu || sums.size() <= most_groups;
      const size_t count = std::min(at_once ? rows.count : most_groups, rows.count - first);
      chosen.scorer->add_totals(rows.slice(first, count), groups + first, sums.data());
      first += count;
    });
  }
}

void Scoring::for_each_probability(Design& design, std::span<const size_t> chosen,
                                   const std::function<void(std::span<const size_t>, const Matrix&)>& body) {
  const size_t step = kProbabilitiesAtOnce / sums_in_group() + 1;
  Matrix probabilities;
  for (size_t first = 0; first < chosen.size(); first += step) {
    const std::span<const size_t> rows = chosen.subspan(first, std::min(step, chosen.size() - first));
    const Table part = design.filtered_rows(rows);
    Design own(part, state.encoding, {true, false, true, design.rules().letter_case, design.rules().new_levels}, {});
    // Each row is a group of its own.
    probabilities.setZero(to_index(sums_in_group()), std::ssize(rows));
    std::vector<std::int32_t> groups(rows.size());
    std::iota(groups.begin(), groups.end(), 0);
    std::vector<double*> sums(rows.size());
    std::ranges::transform(groups, sums.begin(), [&](std::int32_t k) { return &probabilities(0, k); });
    add_totals(own, own.features(), std::vector<double>(rows.size(), 1), std::move(groups), sums);
    body(rows, probabilities);
  }
}

std::vector<RowNotice> Scoring::for_each_design(const Table& table, const PredictOptions& options,
                                                const std::function<void(Design&, size_t)>& body) const {
  require_shape(table);
  model.column_needs(names_of(table));  // for its clearer error
  for (const std::string& name : options.new_levels) {
    std::vector<std::string> names;
    for (const Grouping& grouping : state.encoding.groupings) names.push_back(grouping.name());
    if (std::ranges::none_of(state.encoding.groupings, [&](const Grouping& each) {
          return is_within(each, {&name, 1});
        }))
      refuse("{}: the model has no grouping {}{}", option("new-levels"), quote(name),
             names.empty() ? "" : hint(names, name));
  }
  const size_t step =
      std::max<size_t>(static_cast<size_t>(kEncodedBytes / Design::bytes_per_row(state.encoding)), kLeastEncodedRows);
  std::vector<RowNotice> notices;
  for (size_t first = 0; first < table.rows; first += step) {
    std::vector<size_t> rows(step < table.rows ? std::min(step, table.rows - first) : 0);
    std::iota(rows.begin(), rows.end(), first);
    const Table copy = rows.empty() ? Table{} : take_rows(table, rows);
    const Table& part = step < table.rows ? copy : table;
    Design design(part, state.encoding,
                  {false, options.refuse_missing, !options.refuse_missing && !options.blank_unseen_levels,
                   options.letter_case, options.new_levels},
                  {part.first_row});
    body(design, first);
    merge(notices, design.notices());
  }
  return notices;
}

std::string Scoring::device() {
  const std::scoped_lock lock(mutex_);
  return latest_ == nullptr ? "cpu" : latest_->backend->name();
}

}  // namespace logis::host
