// A table in this process: a whole one, or one part of a larger.
#pragma once

#include "host/design/design.hpp"
#include "host/rows/local_rows.hpp"

namespace logis::host {

class LocalTable final : public EncodableTable {
 public:
  enum class Extent { whole, part };

  LocalTable(Table table, Extent extent, const Compute& compute);

  /// For a part: the rows of those before it, and how many of them are used.
  void follow(size_t rows_before, size_t used_before);

  std::vector<std::string> names() const override { return names_; }
  TableCellCounts count_cells(const CountCells& request) override;
  void filter(const RowFilter& filter) override;
  ValueSummary summarise_values(const SummariseValues& request) override;

  /// Throws TooManyRows if a whole table's encoded columns do not fit in memory.
  RowSource& encode(const Encoding& encoding) override;

  /// Those that are left.
  size_t rows() const { return table_.rows; }

 private:
  RowNumbers numbers() const { return {table_.first_row, kept_}; }

  Table table_;
  std::vector<std::string> names_ = names_of(table_);  ///< Before any is computed.
  Extent extent_;
  Compute compute_;
  size_t used_before_ = 0;
  RowFilter filter_;
  DroppedRows dropped_;
  std::vector<size_t> kept_;
  Encoding encoding_;
  std::optional<Design> design_;
  std::optional<LocalRows> rows_;
};

}  // namespace logis::host
