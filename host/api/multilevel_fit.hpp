// The part of a fit that follows the check of the rows, for a model that learns some scales.
#pragma once

#include "host/base/progress.hpp"
#include "host/posterior/model_state.hpp"

namespace logis::host {

inline ScalePriors scale_priors(const PriorOptions& options) {
  return {options.learn_scale, options.group_scale, options.scale};
}

/// Throws if these options do not suit this encoding, or if its fit would not have room.
void require_multilevel_options(size_t rows, const Encoding& encoding, const FitOptions& options);

/// The state has its encoding, and what the summary says of the data.
void find_multilevel_posterior(RowSource& rows, const kernels::ColumnStatistics& statistics, const FitOptions& options,
                               const Stopwatch& total, ModelState& state);

}  // namespace logis::host
