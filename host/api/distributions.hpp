#pragma once

#include <string_view>

#include "host/base/algebra.hpp"

namespace logis::host {

/// What a caller's function gave. Throws unless there are `count` values.
Vector checked(std::span<const double> values, size_t count, std::string_view what);

}  // namespace logis::host
