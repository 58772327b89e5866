// One line of a LIBSVM file: a label, then index:value pairs, then perhaps a comment after #.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace logis::cli {

struct LibsvmLine {
  std::string_view label;                                  ///< Empty if the line starts with a feature.
  std::vector<std::pair<std::uint32_t, double>> features;  ///< By ascending index.
};

/// Takes the next line from `text`. Returns false if it is blank; throws, naming it, if it is malformed.
bool take_libsvm_line(std::string_view& text, size_t line_number, LibsvmLine& line);

bool looks_like_libsvm(std::string_view head);

}  // namespace logis::cli
