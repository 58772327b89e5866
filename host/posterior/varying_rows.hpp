// Giving rows their varying terms for scoring. A level that the fit did not see gets effects from the population of
// levels, which follow from the seed, the grouping and the label alone.
#pragma once

#include "host/design/groupings.hpp"
#include "host/posterior/model_state.hpp"

namespace logis::host {

/// Calls `body(part, first_row)` on runs of the rows that have few enough new levels. `effect_columns` are
/// standardised, and `levels` has an entry for each grouping.
void for_varying_rows(const ModelState& state, const kernels::Rows& rows, const kernels::Rows& effect_columns,
                      std::span<const GroupIndex> levels, int threads,
                      const std::function<void(const kernels::Rows&, size_t)>& body);

}  // namespace logis::host
