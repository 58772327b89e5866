// The unknown covariance of the effects that one level has, and its prior.
//
// Its *hyperparameters* are unbounded: each effect's log sd, and then the inverse tanh of each partial correlation.
// Under exponential sds and LKJ(1) correlations they are independent. The *loading* is the covariance's lower Cholesky
// factor. Matrices of them have a row for each draw, and a loading is its lower triangle, row by row.
#pragma once

#include "host/base/algebra.hpp"
#include "host/design/encoding.hpp"
#include "kernels/grouped_rows.hpp"

namespace logis::host {

using MatrixRef = Eigen::Ref<const Matrix>;

inline Index in_triangle(Index row, Index column) { return to_index(kernels::triangle(to_size(row))) + column; }

class Covariance {
 public:
  struct Pair {
    Index later, earlier;
  };

  /// Effects are correlated within each of these runs, and not between them.
  Covariance(const std::vector<Index>& run_lengths, double mean_sd);

  /// Of one effect, with no hyperparameter.
  static Covariance known(double sd);

  Index effects() const { return std::ssize(run_start_); }
  Index size() const { return is_known_ ? 0 : effects() + std::ssize(pairs_); }
  const std::vector<Pair>& pairs() const { return pairs_; }
  double mean_sd() const { return mean_sd_; }

  Matrix loadings(const MatrixRef& hyperparameters) const;

  /// For one draw, as a square.
  Matrix loading(const Vector& hyperparameters) const;

  Vector log_prior(const MatrixRef& hyperparameters) const;

  /// Of the log prior plus a function that has these gradients in the loadings.
  Matrix gradients(const MatrixRef& hyperparameters, const MatrixRef& loading_gradients) const;

 private:
  double concentration(const Pair& pair) const;

  std::vector<Index> run_start_, run_end_;  ///< For each effect.
  std::vector<Pair> pairs_;                 ///< By the later effect, and then the earlier.
  double mean_sd_;
  bool is_known_ = false;
};

/// Whether the slopes' scale is learnt, and the prior mean of every other scale.
struct ScalePriors {
  bool learns_slope_scale = false;
  double group_scale = 1;
  double slope_scale = 1;  ///< The sd of the levels of a grouping that stands for a category.
};

/// All that a model learns of its prior, in the order of its hyperparameters.
struct LearntScale {
  enum Kind : std::uint8_t { slopes, smooth, grouping };

  Kind kind;
  size_t index;  ///< Of the term, or of the grouping.
  Covariance covariance;
  Index first_hyperparameter;

  template <class Draws>
  auto of(Draws& hyperparameters) const {
    return hyperparameters.middleCols(first_hyperparameter, covariance.size());
  }
};

/// Empty for a flat model.
std::vector<LearntScale> learnt_scales(const Encoding& encoding, const ScalePriors& priors);

inline Index hyperparameter_count(const std::vector<LearntScale>& scales) {
  return scales.empty() ? 0 : scales.back().first_hyperparameter + scales.back().covariance.size();
}

}  // namespace logis::host
