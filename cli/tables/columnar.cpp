// Parquet and Arrow files.
#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/tables/formats.hpp"

namespace logis::cli {
namespace {

using arrow::Type;
using RecordBatchPointer = std::shared_ptr<arrow::RecordBatch>;

constexpr std::int64_t kCellsInPiece = 1 << 20;

Column column_of(const std::string& name, const arrow::Array& array, ColumnNeed need) {
  ArrowSchema type{};
  ArrowArray cells{};
  check(arrow::ExportArray(array, &cells, &type));
  const std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> type_owner(&type, type.release);
  const std::unique_ptr<ArrowArray, void (*)(ArrowArray*)> cells_owner(&cells, cells.release);
  return import_column(name, type, cells, need);
}

class ColumnarReader final : public Reader {
 public:
  using Next = std::function<RecordBatchPointer()>;

  /// `start(fields, rows)` gives batches of about that many rows, with just those ascending fields.
  ColumnarReader(std::shared_ptr<arrow::Schema> schema, std::int64_t rows, const ReadOptions& options,
                 std::function<Next(const std::vector<int>&, std::int64_t)> start)
      : schema_(std::move(schema)), spelling_(options.spelling), start_(std::move(start)) {
    for (const std::string& name : schema_->field_names()) names.emplace_back(trim(name));
    estimated_rows = static_cast<size_t>(rows);
    read_pandas_types();
  }

  std::shared_ptr<arrow::DataType> type_of(size_t column) const override {
    const std::shared_ptr<arrow::DataType>& type = schema_->field(static_cast<int>(column))->type();
    return type->id() == Type::DICTIONARY ? static_cast<const arrow::DictionaryType&>(*type).value_type() : type;
  }

  void select(Selection selection) override {
    selection_ = std::move(selection);
    for (size_t j = 0; j < names.size(); ++j) {
      if (selection_.needs[j] != ColumnNeed::none || std::ranges::count(selection_.kept, j) > 0)
        fields_.push_back(static_cast<int>(j));
    }
    if (fields_.empty() && !names.empty()) fields_.push_back(0);  // to count the rows
    piece_rows_ = std::clamp<std::int64_t>(kCellsInPiece / std::max<std::int64_t>(std::ssize(fields_), 1), 256, 65536);
    estimated_pieces = estimated_rows == 0 ? 0 : estimated_rows / static_cast<size_t>(piece_rows_) + 1;
    next_ = start_(fields_, piece_rows_);
  }

  Piece next() override {
    while (!pending_ || pending_->num_rows() == 0) {
      pending_ = next_();
      if (!pending_) return {};
      check(pending_->ValidateFull());
    }
    const RecordBatchPointer piece = pending_->Slice(0, piece_rows_);
    pending_ = pending_->Slice(piece->num_rows());
    rows_read_ += static_cast<double>(piece->num_rows());
    return [this, piece, done = estimated_rows > 0 ? rows_read_ / static_cast<double>(estimated_rows) : -1] {
      return decode(*piece, done);
    };
  }

 private:
  /// pandas keeps its index and its categories beside the schema.
  void read_pandas_types() {
    const std::string text = schema_->HasMetadata() ? schema_->metadata()->Get("pandas").ValueOr("") : "";
    const nlohmann::json pandas = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!pandas.is_object()) return;
    for (const nlohmann::json& index : pandas.value("index_columns", nlohmann::json())) {
      if (index.is_string() && std::ranges::count(names, index.get<std::string>()) > 0) row_names.push_back(index);
    }
    for (const nlohmann::json& column : pandas.value("columns", nlohmann::json())) {
      if (column.is_object() && column.value("pandas_type", nlohmann::json()) == "categorical")
        categories_.insert(column.value("field_name", nlohmann::json()));
    }
  }

  Batch decode(const arrow::RecordBatch& piece, double done) const {
    const auto array = [&](size_t j) {
      return piece.column(static_cast<int>(std::ranges::lower_bound(fields_, static_cast<int>(j)) - fields_.begin()));
    };
    Batch batch{{static_cast<size_t>(piece.num_rows()), {}, spelling_}, {}, 0, done};
    for (size_t j = 0; j < names.size(); ++j) {
      if (selection_.needs[j] == ColumnNeed::none) continue;
      const auto& metadata = schema_->field(static_cast<int>(j))->metadata();
      if (metadata && metadata->Get("ARROW:extension:name").ValueOr("") == "pandas.period")
        refuse("column " + quote(names[j]) + " holds pandas' periods; save it as timestamps or as text, or --drop it");
      const bool is_category = categories_.contains(schema_->field(static_cast<int>(j))->name());
      Column& column = batch.table.columns.emplace_back(
          column_of(names[j], *array(j), is_category ? ColumnNeed::text : selection_.needs[j]));
      column.is_ordered |= is_category && column.is_category;  // Parquet keeps a dictionary only for text
      column.is_category |= is_category;
    }
    for (const size_t j : selection_.kept) batch.kept.push_back(value_of(arrow::compute::Cast(*array(j), type_of(j))));
    return batch;
  }

  std::shared_ptr<arrow::Schema> schema_;
  Spelling spelling_;
  std::set<nlohmann::json> categories_;
  std::function<Next(const std::vector<int>&, std::int64_t)> start_;
  Selection selection_;
  std::vector<int> fields_;
  std::int64_t piece_rows_ = 0;
  Next next_;
  RecordBatchPointer pending_;
  double rows_read_ = 0;
};

/// For readers that always give every field.
std::function<ColumnarReader::Next(const std::vector<int>&, std::int64_t)> selecting(ColumnarReader::Next next) {
  return [next = std::move(next)](const std::vector<int>& fields, std::int64_t /*rows*/) {
    return [=] {
      const RecordBatchPointer batch = next();
      return batch ? value_of(batch->SelectColumns(fields)) : nullptr;
    };
  };
}

}  // namespace

std::unique_ptr<Reader> open_parquet(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                     const ReadOptions& options) {
  // Buffered and never read ahead, so that memory does not grow with a row group.
  parquet::ReaderProperties buffered;
  buffered.enable_buffered_stream();
  parquet::ArrowReaderProperties lazy(/*use_threads=*/true);
  lazy.set_pre_buffer(false);
  lazy.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);  // nanoseconds wrap after the year 2262
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(file, buffered));
  const std::shared_ptr<parquet::arrow::FileReader> reader = value_of(builder.properties(lazy)->Build());
  std::shared_ptr<arrow::Schema> schema;
  check(reader->GetSchema(&schema));
  const auto start = [reader](const std::vector<int>& fields, std::int64_t rows) {
    std::vector<int> leaves;
    std::vector<const parquet::arrow::SchemaField*> open;
    for (const int field : fields) {
      for (open = {&reader->manifest().schema_fields[static_cast<size_t>(field)]}; !open.empty();) {
        const parquet::arrow::SchemaField* node = open.back();
        open.pop_back();
        if (node->is_leaf()) leaves.push_back(node->column_index);
        for (const auto& child : node->children) open.push_back(&child);
      }
    }
    reader->set_batch_size(rows);
    return [reader, leaves, group = 0, batches = std::shared_ptr<arrow::RecordBatchReader>()]() mutable {
      RecordBatchPointer batch = batches ? value_of(batches->Next()) : nullptr;
      while (!batch && group < reader->num_row_groups()) {
        batches = value_of(reader->GetRecordBatchReader({group++}, leaves));
        batch = value_of(batches->Next());
      }
      return batch;
    };
  };
  return std::make_unique<ColumnarReader>(schema, reader->parquet_reader()->metadata()->num_rows(), options, start);
}

std::unique_ptr<Reader> open_arrow_file(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                        const ReadOptions& options) {
  const auto reader = value_of(arrow::ipc::RecordBatchFileReader::Open(file));
  const auto next = [reader, index = std::make_shared<int>(0)] {
    return *index < reader->num_record_batches() ? value_of(reader->ReadRecordBatch((*index)++)) : nullptr;
  };
  return std::make_unique<ColumnarReader>(reader->schema(), value_of(reader->CountRows()), options, selecting(next));
}

std::unique_ptr<Reader> open_arrow_stream(const std::shared_ptr<arrow::io::InputStream>& stream,
                                          const ReadOptions& options) {
  const auto reader = value_of(arrow::ipc::RecordBatchStreamReader::Open(stream));
  return std::make_unique<ColumnarReader>(reader->schema(), 0, options,
                                          selecting([reader] { return value_of(reader->Next()); }));
}

}  // namespace logis::cli
