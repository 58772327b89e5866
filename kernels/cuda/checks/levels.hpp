// The host's own sums over some levels of grouped rows. Each check throws DeviceError.
#pragma once

#include "kernels/grouped_rows.hpp"

namespace logis::kernels::cuda {

struct LevelChunk {
  size_t first_level, end_level;
  bool in_double;  ///< How the GPU summed it.
};

/// `point` is one draw. `gradient` may be empty.
void check_levels(const GroupedRows& rows, const Quadrature& rule, LevelChunk chunk, Cells<const double> point,
                  double value, std::span<const double> gradient);

/// `sums` is one draw, and `parts` has as many values for one chunk after another.
void check_chunk_sums(std::span<const double> parts, Cells<const double> sums);

}  // namespace logis::kernels::cuda
