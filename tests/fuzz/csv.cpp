// A CSV file, from its layout to its columns.
#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <cstdlib>

#include "cli/tables/formats.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace logis;
  const auto stream = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString({bytes, size}));
  try {
    const auto reader =
        cli::open_csv({stream, [] { return -1.0; }}, {.expected = {"y"}, .keep_empty_rows = size % 2 == 0});
    reader->select({std::vector(reader->names.size(), ColumnNeed::values), {0}});
    while (const cli::Piece piece = reader->next()) {
      const Table table = piece().table;
      for (const Column& column : table.columns) {
        if (column.numbers.size() + column.codes.size() != table.rows) std::abort();
      }
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) std::abort();
  }
  return 0;
}
