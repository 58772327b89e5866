// The host's own sums over a few of the caller's rows. Each throws DeviceError if the GPU's differ beyond rounding.
#pragma once

#include "kernels/backend.hpp"

namespace logis::kernels::cuda {

void check_column_statistics(const ColumnStatistics& on_gpu, const ColumnStatistics& on_host);

/// What a GPU finds for each row on the way to a quadratic. Newton's method has no variance, and expectation
/// propagation no value.
struct SiteColumn {
  enum : std::uint8_t { logit, variance, value, slope, curvature, count };
};

/// Of a few rows, chosen by `seed`.
void check_sites(const FetchedRows& rows, const Frame& frame, Cells<const double> sites, std::uint64_t seed);

/// `sums` has the curvature, and then the gradient. The curvature is checked along a direction made from `seed`.
void check_quadratic(const FetchedRows& rows, Cells<const double> sites, Cells<const double> sums, double value,
                     std::uint64_t seed);

void check_log_likelihood(const FetchedRows& rows, std::span<const double> point, double value);

/// At one draw and at its mirror image, in double.
void check_remainders(const FetchedRows& rows, const Frame& frame, std::span<const double> draw, double ahead,
                      double behind);

/// At one draw, along a direction made from `seed`.
void check_gradient_change(const FetchedRows& rows, const Frame& frame, std::span<const double> draw,
                           std::span<const double> change, std::uint64_t seed);

}  // namespace logis::kernels::cuda
