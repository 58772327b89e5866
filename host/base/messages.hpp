// The wording that errors and notices share.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "logis/error.hpp"
#include "logis/table.hpp"

namespace logis::host {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(ErrorKind::bad_input, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
Notice notice(NoticeCode code, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {code, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

/// Marks an option in a message, for each interface to spell.
std::string option(std::string_view name, std::string_view value = {});

NoticeCode notice_code(std::string_view name);

/// "'a', 'b' and 'c'", or the first few and a count.
std::string quote_list(const std::vector<std::string>& names);

/// "1 row" or "2 rows".
std::string count_of(size_t count, std::string_view noun);

/// "; did you mean 'x'?", or a list of what there is.
std::string hint(const std::vector<std::string>& names, std::string_view misspelt);

std::string lower_case(std::string_view text);

}  // namespace logis::host
