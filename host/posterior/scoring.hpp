// Scoring rows with a model's draws, on whichever device suits them.
#pragma once

#include <atomic>
#include <mutex>

#include "host/base/devices.hpp"
#include "host/design/design.hpp"
#include "host/posterior/model_state.hpp"
#include "logis/predictor.hpp"

namespace logis::host {

PredictionBuffers from_row(const PredictionBuffers& all, size_t first);

/// For rows that `Design::filtered_rows` gave.
inline DesignRules filtered_rules(const PredictOptions& options) {
  return {true, false, true, options.letter_case, options.new_levels};
}

/// Calls may run concurrently.
class Scoring {
 public:
  Scoring(Model fitted, Compute compute, size_t expected_rows);

  void score(kernels::Rows rows, const PredictionBuffers& out, const PredictOptions& options,
             const void* on_device = nullptr);

  /// A design's features, whose rows may have unseen levels. The same goes for the next.
  void score(Design& design, const PredictionBuffers& out, const PredictOptions& options);

  /// Adds each row's probability times its exposure to `sums[groups[row]]`, for every draw. A negative group is
  /// skipped. `shift` is added to every logit.
  void add_totals(Design& design, kernels::Rows rows, std::span<const double> exposure,
                  std::vector<std::int32_t> groups, std::span<double* const> sums, double shift = 0);

  /// The length of one group's sums: the draws, and any mirror image that was left out.
  size_t sums_in_group() const {
    return kernels::round_up(to_size(state.sample.count()), to_size(state.sample.stored()));
  }

  /// Calls `body(rows, probabilities)` on runs of these scorable rows, with a column of draws for each.
  void for_each_probability(Design& design, std::span<const size_t> chosen,
                            const std::function<void(std::span<const size_t>, const Matrix&)>& body);

  /// Calls `body(design, first_row)` on as few parts of the table as keep its encoded columns small.
  std::vector<RowNotice> for_each_design(const Table& table, const PredictOptions& options,
                                         const std::function<void(Design&, size_t)>& body) const;

  std::string device();

  const Model model;
  const ModelState& state;
  const Compute compute;

 private:
  struct Engine {
    int device = kCpu;
    std::unique_ptr<kernels::Backend> backend;
    std::unique_ptr<kernels::Scorer> scorer;
  };

  template <class Job>
  void on_engine(size_t rows, bool needs_draws, const void* on_device, const Job& work);
  Engine& engine(size_t rows, bool needs_draws, const void* on_device);

  /// Calls `body(scoring, features, rows)` for each set of the design's rows that has the same unseen levels.
  template <class Body>
  void for_unseen_levels(Design& design, const Body& body);

  /// Calls `body(features, first_row)` on runs of the design's features, with their varying terms if they have any.
  void with_varying_terms(Design& design, const kernels::Rows& features,
                          const std::function<void(const kernels::Rows&, size_t)>& body) const;
  void add_totals(kernels::Rows rows, const std::int32_t* groups, std::span<double* const> sums, double shift);

  size_t expected_rows_;
  std::atomic<bool> has_gpu_failed_ = false;
  std::mutex mutex_;
  std::map<int, Engine> engines_;
  Engine* latest_ = nullptr;
  std::map<std::vector<size_t>, std::shared_ptr<Scoring>> with_drawn_levels_;
};

class EventSimulator;

}  // namespace logis::host

namespace logis {

class Predictor::Impl : public host::Scoring {
 public:
  using Scoring::Scoring;

  /// These are made when first needed.
  host::EventSimulator& simulator();
  std::shared_ptr<Scoring> with_equal_draws(size_t count);

 private:
  std::mutex making_;
  std::shared_ptr<host::EventSimulator> simulator_;
  std::shared_ptr<Scoring> with_equal_draws_;
};

}  // namespace logis
