// Tables out: CSV or TSV, perhaps compressed; Parquet; Arrow.
#pragma once

#include <span>

#include "cli/tables/pipeline.hpp"

namespace logis::cli {

struct WriteOptions {
  std::string path{};  ///< Empty or "-" for standard output.
  bool verbatim = false;
  std::vector<std::string> inputs{};  ///< Files that must not be replaced.
};

struct OutputColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type{};  ///< Null for a column of numbers.
  int digits = 9;                           ///< In CSV; 0 for as many as give the number back.
};

class Writer {
 public:
  Writer(const WriteOptions& options, std::vector<OutputColumn> columns);
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  /// May run concurrently; the results must then be run in order. Each list has its columns in their order. NaN becomes
  /// an empty cell.
  Finish prepare(const std::vector<std::shared_ptr<arrow::Array>>& typed,
                 const std::vector<std::span<const double>>& numbers);

  /// For a small table whose other columns are text, row by row.
  void write_rows(const std::vector<std::vector<std::string>>& labels, const std::vector<std::vector<double>>& numbers);

  /// Until this is called, a file is not there.
  void commit(Terminal& terminal);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

std::shared_ptr<arrow::DataType> text_type();
std::vector<OutputColumn> text_columns(const std::vector<std::string>& names);
std::shared_ptr<arrow::Array> text_array(const std::vector<std::string>& cells);
std::shared_ptr<arrow::Array> text_array(const Column& text);

}  // namespace logis::cli
