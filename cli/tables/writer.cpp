#include "cli/tables/writer.hpp"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/io/compressed.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <fmt/core.h>
#include <parquet/arrow/writer.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "cli/tables/formats.hpp"

namespace logis::cli {
namespace {

using Arrays = std::vector<std::shared_ptr<arrow::Array>>;

constexpr std::int64_t kRowGroupRows = 1 << 18;

template <class Cell>
std::vector<std::vector<Cell>> transposed(const std::vector<std::vector<Cell>>& rows) {
  std::vector<std::vector<Cell>> columns(rows[0].size());
  for (const std::vector<Cell>& row : rows) {
    for (size_t k = 0; k < row.size(); ++k) columns[k].push_back(row[k]);
  }
  return columns;
}

class Sink final : public arrow::io::OutputStream {
 public:
  explicit Sink(const WriteOptions& options) {
    if (!options.path.empty() && options.path != "-") file.emplace(options.path, options.inputs);
  }

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }

  arrow::Status Write(const void* data, std::int64_t size) override {
    const std::string_view bytes(static_cast<const char*>(data), static_cast<size_t>(size));
    try {
      file ? file->write(bytes) : print(bytes);
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
    position_ += size;
    return arrow::Status::OK();
  }

  std::optional<GuardedFile> file;

 private:
  std::int64_t position_ = 0;
};

/// Arrow's own writer cannot guard against spreadsheet formulas, limit digits, or quote only where needed.
class CsvFormatter {
 public:
  CsvFormatter(char delimiter, bool verbatim, bool to_terminal)
      : delimiter_(delimiter), verbatim_(verbatim), to_terminal_(to_terminal) {}

  std::string header(const std::vector<OutputColumn>& columns) {
    std::string text;
    for (const OutputColumn& column : columns) add_text(column.name, text);
    text.back() = '\n';
    return text;
  }

  std::string rows(const Arrays& typed, const std::vector<std::span<const double>>& numbers,
                   std::span<const OutputColumn> formats) {
    Arrays spelt;
    for (const auto& array : typed) spelt.push_back(value_of(arrow::compute::Cast(*array, arrow::utf8())));
    std::string text;
    for (size_t r = 0; r < numbers[0].size(); ++r) {
      const auto row = static_cast<std::int64_t>(r);
      auto next_array = spelt.begin();
      for (auto next_numbers = numbers.begin(); const OutputColumn& format : formats) {
        if (!format.type) {
          add_number((*next_numbers++)[r], format.digits, text);
          continue;
        }
        const auto& cells = static_cast<const arrow::StringArray&>(**next_array++);
        add_text(cells.IsNull(row) ? "" : cells.GetView(row), text);
      }
      text.back() = '\n';
    }
    return text;
  }

  std::atomic<size_t> guarded = 0;

 private:
  void add_number(double value, int digits, std::string& text) const {
    std::array<char, 32> buffer{};
    char* end = buffer.data();
    if (!std::isnan(value)) {
      end = (digits == 0 ? std::to_chars(end, end + 31, value)
                         : std::to_chars(end, end + 31, value, std::chars_format::general, digits))
                .ptr;
    }
    *end++ = delimiter_;
    text.append(buffer.data(), end);
  }

  void add_text(std::string_view cell, std::string& text) {
    const std::string visible = to_terminal_ ? printable(cell) : "";
    if (to_terminal_) cell = visible;
    const std::string_view bare = trim(cell);
    const bool runs = !bare.empty() && std::string_view("=+-@").find(bare[0]) != std::string_view::npos &&
                      bare.size() > 1 && !parse_cell(bare, '.') && !parse_cell(bare, ',');
    const bool guard = runs && !verbatim_;
    // A spreadsheet in another locale would split an unquoted cell at its own separator.
    const bool quoted = cell.find_first_of(",;\t\"\r\n") != std::string_view::npos;
    if (guard) ++guarded;
    text.append(quoted ? "\"" : "").append(guard ? "'" : "");
    for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
    text.append(quoted ? "\"" : "") += delimiter_;
  }

  char delimiter_;
  bool verbatim_;
  bool to_terminal_;
};

}  // namespace

class Writer::Impl {
 public:
  Impl(const WriteOptions& options, std::vector<OutputColumn> columns)
      : columns_(std::move(columns)), sink_(std::make_shared<Sink>(options)), stream_(sink_) {
    arrow::FieldVector fields;
    std::set<std::string> seen;
    for (auto column = columns_.rbegin(); column != columns_.rend(); ++column) {
      while (!seen.insert(column->name).second) column->name += "_input";  // the results keep their names
    }
    for (const OutputColumn& column : columns_)
      fields.push_back(arrow::field(column.name, column.type ? column.type : arrow::float64()));
    schema_ = arrow::schema(fields);

    std::string lower = options.path;
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    std::filesystem::path name = lower;
    if (name.extension() == ".gz" || name.extension() == ".zst") {
      codec_ = value_of(
          arrow::util::Codec::Create(name.extension() == ".gz" ? arrow::Compression::GZIP : arrow::Compression::ZSTD));
      stream_ = value_of(arrow::io::CompressedOutputStream::Make(codec_.get(), sink_));
      name.replace_extension();
    }
    require_writable(options.path, name.extension().string());
    if (name.extension() == ".parquet" || name.extension() == ".pq") {
      const auto properties = parquet::WriterProperties::Builder()
                                  .disable_dictionary()
                                  ->compression(arrow::Compression::SNAPPY)
                                  ->max_row_group_length(kRowGroupRows)
                                  ->build();
      // Parquet's own types have no time zones or durations.
      const auto with_schema = parquet::ArrowWriterProperties::Builder().store_schema()->build();
      parquet_ = value_of(
          parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(), stream_, properties, with_schema),
          ErrorKind::machine);
    } else if (name.extension() == ".arrow" || name.extension() == ".feather") {
      arrow_ = value_of(arrow::ipc::MakeFileWriter(stream_, schema_), ErrorKind::machine);
    } else {
      csv_.emplace(name.extension() == ".tsv" ? '\t' : ',', options.verbatim,
                   !sink_->file && isatty(STDOUT_FILENO) != 0);
      header_ = csv_->header(columns_);
    }
  }

  Finish prepare(const Arrays& typed, const std::vector<std::span<const double>>& numbers) {
    if (csv_) return [this, text = csv_->rows(typed, numbers, columns_)] { write_text(text); };
    Arrays arrays;
    auto next_array = typed.begin();
    for (auto next_numbers = numbers.begin(); const OutputColumn& format : columns_) {
      if (format.type) {
        arrays.push_back(*next_array++);
        continue;
      }
      const std::span<const double> column = *next_numbers++;
      arrow::DoubleBuilder builder;
      check(builder.Reserve(std::ssize(column)));
      for (const double value : column) std::isnan(value) ? builder.UnsafeAppendNull() : builder.UnsafeAppend(value);
      arrays.push_back(value_of(builder.Finish()));
    }
    return [this, batch = arrow::RecordBatch::Make(schema_, std::ssize(numbers[0]), arrays)] {
      check(parquet_ ? parquet_->WriteRecordBatch(*batch) : arrow_->WriteRecordBatch(*batch), ErrorKind::machine);
    };
  }

  void commit(Terminal& terminal) {
    if (csv_) write_text("");
    if (parquet_) check(parquet_->Close(), ErrorKind::machine);
    if (arrow_) check(arrow_->Close(), ErrorKind::machine);
    check(stream_->Close(), ErrorKind::machine);
    if (sink_->file) sink_->file->commit();
    if (csv_ && csv_->guarded > 0) {
      terminal.notice(fmt::format(
          "cells that a spreadsheet would run as formulas got a leading apostrophe ({}); --verbatim turns that off",
          csv_->guarded.load()));
    }
  }

 private:
  /// The header waits for the first rows, so that a run which fails early prints nothing.
  void write_text(const std::string& text) {
    if (!header_.empty()) check(stream_->Write(std::exchange(header_, {})), ErrorKind::machine);
    check(stream_->Write(text), ErrorKind::machine);
  }

  std::vector<OutputColumn> columns_;
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::shared_ptr<arrow::Schema> schema_;
  std::optional<CsvFormatter> csv_;
  std::string header_;
  std::unique_ptr<parquet::arrow::FileWriter> parquet_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> arrow_;
};

Writer::Writer(const WriteOptions& options, std::vector<OutputColumn> columns)
    : impl_(std::make_unique<Impl>(options, std::move(columns))) {}
Writer::~Writer() = default;

Finish Writer::prepare(const Arrays& typed, const std::vector<std::span<const double>>& numbers) {
  return impl_->prepare(typed, numbers);
}

void Writer::write_rows(const std::vector<std::vector<std::string>>& labels,
                        const std::vector<std::vector<double>>& numbers) {
  if (numbers.empty()) return;
  Arrays typed;
  for (const std::vector<std::string>& column : transposed(labels)) typed.push_back(text_array(column));
  const std::vector<std::vector<double>> columns = transposed(numbers);
  prepare(typed, {columns.begin(), columns.end()})();
}

void Writer::commit(Terminal& terminal) { impl_->commit(terminal); }

std::shared_ptr<arrow::DataType> text_type() { return arrow::utf8(); }

std::vector<OutputColumn> text_columns(const std::vector<std::string>& names) {
  std::vector<OutputColumn> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back({name, text_type()});
  return columns;
}

std::shared_ptr<arrow::Array> text_array(const std::vector<std::string>& cells) {
  arrow::StringBuilder builder;
  check(builder.AppendValues(cells));
  return value_of(builder.Finish());
}

std::shared_ptr<arrow::Array> text_array(const Column& text) {
  arrow::StringBuilder builder;
  for (const std::int32_t code : text.codes)
    check(code < 0 ? builder.AppendNull() : builder.Append(text.levels[static_cast<size_t>(code)]));
  return value_of(builder.Finish());
}

}  // namespace logis::cli
