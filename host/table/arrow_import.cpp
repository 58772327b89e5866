// Arrow's streams and record batches, as columns and tables.
#include <deque>

#include "host/base/messages.hpp"
#include "host/table/arrow_cells.hpp"

namespace logis {
namespace {

/// A structure that a stream has handed over.
template <class Structure>
struct Owned : Structure {
  Owned() : Structure{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

/// Returns what `Importer(schema)` makes of all the arrays.
template <class MakeImporter>
auto import_stream(ArrowArrayStream& stream, const MakeImporter& make) {
  if (stream.release == nullptr) host::refuse("the Arrow stream has been released");
  const auto check = [&](int status) {
    const char* why = status == 0 ? nullptr : stream.get_last_error(&stream);
    if (status != 0) host::refuse("the Arrow stream failed: {}", printable(why != nullptr ? why : "it gave no reason"));
  };
  Owned<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  auto importer = make(schema);
  while (true) {
    Owned<ArrowArray> array;
    check(stream.get_next(&stream, &array));
    if (array.release == nullptr) return std::move(importer).take();
    importer.append(array, 0, array.length);
  }
}

class TableImporter {
 public:
  TableImporter(const ArrowSchema& schema, const NeedsOf& needs_of) {
    if (std::string_view(schema.format) != "+s")
      host::refuse("a table must be an Arrow record batch, or a struct array");
    for (std::int64_t j = 0; j < schema.n_children; ++j)
      names_.emplace_back(trim(schema.children[j]->name != nullptr ? schema.children[j]->name : ""));
    const std::vector<ColumnNeed> needs = needs_of(names_);
    for (size_t j = 0; j < names_.size(); ++j) {
      std::optional<host::ColumnImporter>& column = columns_.emplace_back();
      if (needs.at(j) != ColumnNeed::none) column.emplace(names_[j], *schema.children[j], needs[j]);
    }
  }

  void append(const ArrowArray& batch, std::int64_t first, std::int64_t count) {
    if (batch.n_children != std::ssize(columns_) || batch.null_count > 0)
      host::refuse("an Arrow batch must have its schema's columns, and no null rows");
    for (size_t j = 0; j < columns_.size(); ++j) {
      if (auto& column = columns_[j]) column->append(*batch.children[j], batch.offset + first, count);
    }
    rows_ += static_cast<size_t>(count);
  }

  Table take() && {
    Table table{rows_};
    for (size_t j = 0; j < columns_.size(); ++j) {
      auto& column = columns_[j];
      table.columns.push_back(column ? std::move(*column).take() : Column{names_[j], ColumnType::unread});
    }
    return table;
  }

 private:
  std::vector<std::string> names_;
  std::deque<std::optional<host::ColumnImporter>> columns_;
  size_t rows_ = 0;
};

}  // namespace

Column import_column(const std::string& name, const ArrowSchema& type, const ArrowArray& cells, ColumnNeed need) {
  host::ColumnImporter importer(name, type, need);
  importer.append(cells, 0, cells.length);
  return std::move(importer).take();
}

Column import_column(const std::string& name, ArrowArrayStream& chunks, ColumnNeed need) {
  return import_stream(chunks, [&](const ArrowSchema& type) { return host::ColumnImporter(name, type, need); });
}

Table import_table(const ArrowSchema& schema, const ArrowArray& batch, const NeedsOf& needs) {
  TableImporter importer(schema, needs);
  importer.append(batch, 0, batch.length);
  return std::move(importer).take();
}

Table import_table(ArrowArrayStream& batches, const NeedsOf& needs) {
  return import_stream(batches, [&](const ArrowSchema& schema) { return TableImporter(schema, needs); });
}

}  // namespace logis
