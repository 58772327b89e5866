#pragma once

#include "logis/options.hpp"

namespace logis::host {

/// In bytes: the least of the caller's limit, the container's and the machine's.
double memory_limit(const Compute& compute);

/// The d x d matrices of a fit that are alive at its peak.
inline constexpr double kLiveMatrices = 14;

inline double matrix_bytes(double coefficients) { return kLiveMatrices * sizeof(double) * coefficients * coefficients; }

/// A draw's coefficients, and its weights and the like.
inline double kept_draw_bytes(double coefficients) { return sizeof(float) * coefficients + 8 * sizeof(double); }

/// Asks for fewer, larger pages under memory that is about to be written for the first time.
void prefer_huge_pages(void* start, std::size_t bytes);

/// What a limit on address space left when this was first called, if there is one.
std::optional<double> spare_address_space();

/// Of that, a thread needs this for its stack and for a piece of a file.
inline constexpr double kWorkingSpace = 0x1p26;

}  // namespace logis::host
