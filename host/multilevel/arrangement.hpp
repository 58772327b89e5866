// A multilevel model's rows and parameters, in the order that suits its sampler.
//
// The parameters are the coefficients whose prior is fixed, those whose scale is learnt, and then the effects of the
// groupings, the largest first. A grouping with many levels is left out of them, and is integrated out instead.
#pragma once

#include "host/model/covariance.hpp"
#include "host/model/prior.hpp"
#include "kernels/rows.hpp"

namespace logis::host {

/// Parameters that share a covariance: `count` levels, or coefficients, for each of its effects.
struct ParameterSet {
  LearntScale scale;
  Index count = 0;
  Index first = -1;  ///< Negative for the grouping that is integrated out.

  Index effects() const { return scale.covariance.effects(); }
  bool is_integrated() const { return first < 0; }

  /// Parameters are drawn from the last to the first, and so the first effect comes last.
  Index first_of(Index effect) const { return first + (effects() - 1 - effect) * count; }
};

/// The standardised columns of `Encoding::design_names`.
struct DesignColumns {
  explicit DesignColumns(const Encoding& encoding);

  size_t coefficients;
  std::vector<size_t> first_effect;  ///< For each grouping, and then the end of the last.

  size_t level(size_t grouping) const { return first_effect.back() + grouping; }
  size_t row_number() const { return level(first_effect.size() - 1); }
};

class Arrangement {
 public:
  /// `has_own_prior` marks the coefficients that a learnt scale leaves alone. The prior's scale for the others
  /// multiplies the learnt one.
  Arrangement(const kernels::FetchedRows& design, const Encoding& encoding, const std::vector<LearntScale>& scales,
              const Prior& prior, const std::vector<bool>& has_own_prior, int threads);

  Index parameters() const { return to_index(rows.layout.parameters); }
  Index features() const { return to_index(rows.layout.features); }

  /// Null if no grouping is.
  const ParameterSet* integrated() const { return sets.back().is_integrated() ? &sets.back() : nullptr; }

  /// The standardised coefficients of some points. If the slopes outnumber the rows, only their part in the rows' span
  /// is a parameter, and the rest is drawn here from its prior.
  Matrix coefficients(const MatrixRef& points, const MatrixRef& hyperparameters, const kernels::RandomKey& key) const;

  kernels::GroupedRows rows;
  Prior fixed_prior;               ///< Of the first parameters.
  std::vector<ParameterSet> sets;  ///< In the order of the parameters.
  Index hyperparameters;

 private:
  void order_coefficients(const Encoding& encoding, const std::vector<LearntScale>& scales, const Prior& prior,
                          const std::vector<bool>& has_own_prior);
  void reduce_slopes(const kernels::FetchedRows& design, int threads);
  void order_groupings(const Encoding& encoding, const std::vector<LearntScale>& scales);
  void fill_rows(const kernels::FetchedRows& design, const DesignColumns& columns, int threads);

  std::vector<Index> order_;  ///< The coefficients, in the parameters' order.
  Vector units_;              ///< Each coefficient, for a parameter of one.
  Matrix span_;               ///< Slopes x parameters, orthonormal; empty unless the slopes outnumber the rows.
};

}  // namespace logis::host
