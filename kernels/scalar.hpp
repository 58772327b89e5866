// The pair formulas for one float or double, on the host or on a GPU.
#pragma once

#include <cmath>

#include "kernels/row_terms.hpp"

#define LOGIS_FORMULA LOGIS_HOST_DEVICE inline

namespace logis::kernels {

/// Where `exponential` saturates: short of overflow, and of subnormal numbers.
template <class Real>
inline constexpr Real kExponentLimit = sizeof(Real) == 4 ? 80 : 700;

namespace scalar {

// clang-format off
template <class V, class Number> LOGIS_FORMULA V splat(Number value) { return static_cast<V>(value); }
template <class V> LOGIS_FORMULA V mul_add(V a, V b, V c) { return a * b + c; }
template <class V> LOGIS_FORMULA V magnitude(V x) { return std::fabs(x); }
template <class V> LOGIS_FORMULA V smaller(V a, V b) { return std::fmin(a, b); }
template <class V> LOGIS_FORMULA V larger(V a, V b) { return std::fmax(a, b); }
template <class V> LOGIS_FORMULA V if_negative(V x, V yes, V no) { return x < 0 ? yes : no; }
template <class V> LOGIS_FORMULA V square_root(V x) { return std::sqrt(x); }
template <class V> LOGIS_FORMULA V logarithm(V x) { return std::log(x); }
template <class V> LOGIS_FORMULA V sine(V x) { return std::sin(x); }
template <class V> LOGIS_FORMULA V cosine(V x) { return std::cos(x); }
template <class V> LOGIS_FORMULA V quotient(V a, V b) { return a / b; }
template <class V> LOGIS_FORMULA V log_one_plus(V x) { return std::log1p(x); }
// clang-format on

template <class V>
LOGIS_FORMULA V exponential(V x) {
  return std::exp(smaller<V>(x, kExponentLimit<V>));
}

#ifdef __CUDA_ARCH__
// In float, a GPU's special-function unit is exact enough and several times faster.
__device__ inline float quotient(float a, float b) { return __fdividef(a, b); }
__device__ inline float log_one_plus(float x) { return __logf(1 + x); }
__device__ inline float exponential(float x) { return __expf(fminf(x, kExponentLimit<float>)); }
#endif

#include "kernels/formulas-inl.hpp"

}  // namespace scalar
}  // namespace logis::kernels

#undef LOGIS_FORMULA
