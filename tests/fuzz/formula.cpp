// Any text is a formula or a clear error, and a formula gives a consistent encoding.
#include <cstdlib>

#include "host/design/terms.hpp"
#include "logis/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace logis;
  try {
    const host::Roles roles = host::assign_roles({.formula = {bytes, size}}, {"y", "a", "b", "c", "g", "odd name"});
    std::vector<host::Candidate> candidates = host::list_candidates(roles);
    for (host::Candidate& candidate : candidates) {
      if (candidate.variable.column == "g") candidate.variable.type = ColumnType::text;
      if (candidate.variable.type == ColumnType::text) candidate.variable.levels = {"p", "q", "r"};
    }
    const host::Encoding encoding = host::build_terms(roles, candidates, roles.formula.intercept, false);
    if (static_cast<double>(encoding.coefficient_names().size()) != encoding.coefficient_count()) std::abort();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) std::abort();
  }
  return 0;
}
