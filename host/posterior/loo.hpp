#pragma once

#include "host/posterior/model_state.hpp"
#include "host/rows/row_source.hpp"
#include "kernels/backend.hpp"
#include "logis/model.hpp"
#include "logis/options.hpp"

namespace logis::host {

/// Cross-validates the standardised rows, and puts the result and its notice in the summary.
void add_loo(RowSource& rows, kernels::Backend& backend, const Compute& compute, ModelState& state);

struct SumWithError {
  double sum;
  double se;
};

/// Over rows that count by their weights, which are all one if empty.
SumWithError sum_over_rows(const Vector& values, std::span<const double> weights);

}  // namespace logis::host
