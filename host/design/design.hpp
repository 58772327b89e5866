// A table's rows as the columns of a model. Plain numeric columns are borrowed; the rest are computed and owned.
#pragma once

#include <deque>

#include "host/design/feature_maps.hpp"
#include "host/design/roles.hpp"
#include "host/table/cell_counts.hpp"
#include "kernels/rows.hpp"
#include "logis/notice.hpp"

namespace logis::host {

class Design {
 public:
  enum class Unscorable {
    blank,  ///< Such a row gets a NaN offset, and a notice counts it.
    refuse,
  };

  /// Borrows the table and the encoding.
  Design(const Table& table, const Encoding& encoding, Unscorable unscorable, RowNumbers numbers);
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  /// A basis's inputs, after their transforms.
  Inputs inputs(const Basis& basis);

  /// The features and the offsets. Call it once, and after any map has been learnt.
  kernels::Rows features();

  /// With the outcome too.
  kernels::Rows rows();

  /// Throws if the outcome or its trials are absent. Missing and unknown labels are NaN.
  void add_outcome(kernels::OutcomeColumns& columns);

  /// Any column, as finite numbers or NaN.
  std::span<const double> numbers(const std::string& name, ColumnType type = ColumnType::number,
                                  DateOrder usual_order = DateOrder::unknown);

  /// Treats the rows at which `holds` is true as unscorable.
  template <class Predicate>
  void exclude(const Predicate& holds, const std::string& cause) {
    size_t rows = 0;
    for (size_t r = 0; r < table_.rows; ++r) {
      if (!holds(r)) continue;
      mark_unscorable(r, cause);
      ++rows;
    }
    if (rows > 0) notices_.push_back({{NoticeCode::rows_not_scored, "got no score: " + cause}, rows});
  }

  bool is_blank(size_t row) const { return !blank_.empty() && blank_[row]; }
  const std::vector<RowNotice>& notices() const { return notices_; }

  /// What the columns that it owns take for each row.
  static double bytes_per_row(const Encoding& encoding);

 private:
  struct Values {
    std::span<const double> numbers{};   ///< With missing cells imputed, if the encoding does that.
    std::span<const double> original{};  ///< With NaN for them.
    std::vector<std::int32_t> levels{};
  };

  const Column& column(const std::string& name) const { return require_read(table_.columns[index_(name)]); }
  const Values& values_of(size_t variable);
  void read(const Variable& variable, Values& values);
  void mark_unscorable(size_t row, const std::string& cause);
  std::vector<kernels::ColumnBlock> columns_of(const Factor& factor);
  kernels::ColumnBlock multiply(const kernels::ColumnBlock& a, const kernels::ColumnBlock& b);

  const Table& table_;
  const Encoding& encoding_;
  Unscorable unscorable_;
  RowNumbers row_numbers_;
  ColumnIndex index_;
  std::vector<std::optional<Values>> values_;
  std::map<std::pair<size_t, std::vector<Transform>>, std::span<const double>> transformed_;
  std::deque<std::vector<double>> owned_numbers_;
  std::deque<std::vector<std::uint8_t>> owned_flags_;
  std::vector<bool> blank_;
  std::vector<RowNotice> notices_;
};

}  // namespace logis::host
