// Lines of a LIBSVM file.
#include <algorithm>
#include <cstdlib>

#include "cli/tables/libsvm_line.hpp"
#include "logis/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace logis;
  std::string_view text(bytes, size);
  cli::looks_like_libsvm(text);
  try {
    cli::LibsvmLine line;
    while (!text.empty()) {
      if (cli::take_libsvm_line(text, 1, line) && !std::ranges::is_sorted(line.features)) std::abort();
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) std::abort();
  }
  return 0;
}
