#pragma once

#include "host/design/encoding.hpp"
#include "host/table/table.hpp"
#include "kernels/backend.hpp"

namespace logis::host {

/// Throws, naming the row and the column, if the statistics met a cell that cannot be fitted.
void require_sound_rows(const kernels::ColumnStatistics& statistics, kernels::Backend& backend,
                        const kernels::Rows& rows, const Encoding& encoding, RowNumbers numbers);

}  // namespace logis::host
