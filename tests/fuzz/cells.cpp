// Each line is a cell of one column. What a fit reads, its model must read again.
#include <algorithm>
#include <cstdlib>

#include "host/table/reading.hpp"
#include "logis/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace logis;
  const std::string_view text(bytes, size);
  const Spelling spelling{.is_comma_separated = size % 2 == 0};
  Column column;
  Column fast;
  TextColumnBuilder levels(column);
  NumberColumnBuilder numbers(fast, spelling);
  bool is_plain = true;
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find('\n', start);
    column.codes.push_back(levels.code_of(text.substr(start, end - start)));
    is_plain = is_plain && numbers.append(text.substr(start, end - start));
  }
  const host::CellCounts counts = host::count_cells(column, spelling, 0);
  host::Reading reading{host::infer_type(counts)};
  if (reading.type == ColumnType::text) return 0;
  try {
    reading.notation = host::settle_notation(counts, "x", reading, spelling);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) std::abort();
    return 0;
  }
  const std::vector<double> fitted = host::read_text(column, reading, spelling);
  const auto is_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  if (!std::ranges::equal(fitted, host::read_as_fitted(column, reading, spelling, 0).value_or(column.numbers), is_same))
    std::abort();
  if (is_plain && numbers.is_certain() && !std::ranges::equal(fitted, fast.numbers, is_same)) std::abort();
  return 0;
}
