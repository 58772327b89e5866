// The one way in for typed tables: Arrow's C Data Interface. Cells are copied, and no structure of the caller's is
// released.
#pragma once

#include <functional>

#include "logis/arrow_abi.h"
#include "logis/table.hpp"

namespace logis {

/// Throws for a type that is neither a number, a time nor text.
LOGIS_API Column import_column(const std::string& name, const ArrowSchema& type, const ArrowArray& cells,
                               ColumnNeed need);

/// The same for all that is left of a stream of one column's chunks.
LOGIS_API Column import_column(const std::string& name, ArrowArrayStream& chunks, ColumnNeed need);

/// Such as `column_needs`, of a fit's options or of a model.
using NeedsOf = std::function<std::vector<ColumnNeed>(const std::vector<std::string>& names)>;

/// From a record batch, or from all that is left of a stream of them.
LOGIS_API Table import_table(const ArrowSchema& schema, const ArrowArray& batch, const NeedsOf& needs);
LOGIS_API Table import_table(ArrowArrayStream& batches, const NeedsOf& needs);

}  // namespace logis
