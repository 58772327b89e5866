// The host's own maps of a few rows, in double. Each check throws DeviceError if the GPU's result lies outside what the
// rounding of its arithmetic could give.
#pragma once

#include "kernels/backend.hpp"

namespace logis::kernels::cuda {

struct SampledRow : FetchedRows {
  VaryingRows varying;
};

class ScoreChecker {
 public:
  /// Copies the draws, and borrows their varying effects.
  explicit ScoreChecker(const DrawSet& set);

  /// `row` is one row, and `found` points at its scores.
  void check_scores(const SampledRow& row, const Scores& found) const;

  /// `found` has the sums over `rows` at the draws from `first_draw`.
  void check_total(std::span<const SampledRow> rows, size_t first_draw, std::span<const double> found) const;

  /// The GPU's logit and its changes at the stored draws are checked first, and then used: Pareto k is too sensitive to
  /// be had from differently rounded ones.
  void check_left_out(const SampledRow& row, double logit, std::span<const double> changes, const LeftOut& found) const;

 private:
  /// A row's logit at the centre, and its change at some stored draws.
  struct Logits {
    double central;
    double largest_change;  ///< Bounds every change.
    double error;           ///< Bounds the GPU's rounding in the logit at any draw.
    std::vector<double> changes;
  };
  Logits logits_of(const SampledRow& row, size_t first_draw, size_t draws) const;

  void check_moments(const Logits& logits, double mean, double sd) const;

  /// Of the draws whose change in the logit is under the limit.
  double weight_under(const Logits& logits, double limit) const;

  std::vector<float> draws_;
  DrawSet set_;
};

}  // namespace logis::kernels::cuda
