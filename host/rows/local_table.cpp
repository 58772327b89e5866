#include "host/rows/local_table.hpp"

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"
#include "logis/devices.hpp"
#include "logis/fit.hpp"

namespace logis::host {

LocalTable::LocalTable(Table table, Extent extent, const Compute& compute)
    : table_(std::move(table)), extent_(extent), compute_(compute) {
  require_shape(table_);
  compute_.threads = thread_count(compute.threads);
  if (extent == Extent::whole) table_.first_row = 0;
  for (Column& column : table_.columns) {
    auto cleared = column.type == ColumnType::number ? without_markers(column.numbers, table_.spelling) : std::nullopt;
    if (cleared) column.numbers = std::move(*cleared);
  }
}

void LocalTable::follow(size_t rows_before, size_t used_before) {
  table_.first_row = rows_before;
  used_before_ = used_before;
}

TableCellCounts LocalTable::count_cells(const CountCells& request) {
  return host::count_cells(table_, request, extent_ == Extent::part, compute_.threads);
}

void LocalTable::filter(const RowFilter& filter) {
  filter_ = filter;
  dropped_ = filter_rows(table_, filter, kept_, compute_.threads);
}

ValueSummary LocalTable::summarise_values(const SummariseValues& request) {
  return host::summarise_values(table_, filter_, dropped_, numbers(), request, compute_.threads);
}

RowSource& LocalTable::encode(const Encoding& encoding) {
  try {
    require_memory(extent_ == Extent::part ? 0 : static_cast<double>(rows()) * Design::bytes_per_row(encoding),
                   fmt::format("encoding {} rows as {} coefficients", rows(), encoding.coefficient_count()), compute_);
  } catch (const Error& error) {
    throw TooManyRows(error.marked());
  }
  encoding_ = encoding;
  return rows_.emplace(design_.emplace(table_, encoding_, kFittingRules, numbers()).rows(), numbers(), used_before_);
}

}  // namespace logis::host
