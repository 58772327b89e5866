// The checksum is put right first, or nothing behind it would be reached. A file that loads must also be usable.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdlib>
#include <cstring>

#include "logis/logis.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace logis;
  std::string bytes(data, size);
  if (size >= 8) {
    const XXH64_hash_t checksum = XXH64(data, size - 8, 0);
    std::memcpy(&bytes[size - 8], &checksum, 8);
  }
  try {
    const Model model = Model::from_bytes(bytes);
    to_text(model.summary());
    model.equal_draws();
    Table table{1};
    for (const std::string& name : model.columns()) table.columns.push_back({name, ColumnType::number, {1}});
    Predictor(model, {.device = "cpu", .threads = 1}).predict(table, {0.9});
    Model::from_bytes(model.to_bytes());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) std::abort();
  }
  return 0;
}
