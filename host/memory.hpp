#pragma once

#include "logis/options.hpp"

namespace logis::host {

/// In bytes: the least of the caller's limit, the container's and the machine's.
double memory_limit(const Compute& compute);

/// What the square matrices of a fit take at their peak.
inline double matrix_bytes(double coefficients) { return 14 * 8 * coefficients * coefficients; }

/// Asks for fewer, larger pages under memory that is about to be written for the first time.
void prefer_huge_pages(void* start, std::size_t bytes);

}  // namespace logis::host
