#pragma once

#include "host/inference/sample.hpp"
#include "host/model/profile.hpp"
#include "kernels/backend.hpp"
#include "logis/model.hpp"
#include "logis/options.hpp"

namespace logis::host {

/// `rows` are the standardised rows of the fit.
Loo cross_validate(kernels::Backend& backend, const kernels::Rows& rows, const Sample& sample, RowNumbers numbers,
                   const Compute& compute);

struct SumWithError {
  double sum;
  double se;
};

/// Over rows that count by their weights, which are all one if empty.
SumWithError sum_over_rows(const Vector& values, std::span<const double> weights);

}  // namespace logis::host
