// The sums over grouped rows for one draw, on the host or on a GPU.
#pragma once

#include "kernels/grouped_rows.hpp"
#include "kernels/scalar.hpp"

#define LOGIS_FORMULA LOGIS_HOST_DEVICE inline
#define LOGIS_METHOD LOGIS_HOST_DEVICE

namespace logis::kernels::scalar {

// clang-format off
template <class V> LOGIS_FORMULA V load_as(const V* from) { return *from; }
template <class V> LOGIS_FORMULA void store(V x, V* to) { *to = x; }
// clang-format on

// Of a float that is at least one. Infinity counts as the largest.
LOGIS_FORMULA float exponent_of(float x) { return static_cast<float>(std::ilogb(std::fmin(x, 0x1p127F))); }
LOGIS_FORMULA float mantissa_of(float x) {
  return std::scalbn(std::fmin(x, 0x1p127F), -static_cast<int>(exponent_of(x)));
}

#include "kernels/levels-inl.hpp"

}  // namespace logis::kernels::scalar

#undef LOGIS_FORMULA
#undef LOGIS_METHOD
