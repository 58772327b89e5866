// The pair formulas for one float or double, on the host or on a GPU.
#pragma once

#include <cmath>

#include "kernels/row_terms.hpp"

#define LOGIS_FORMULA LOGIS_HOST_DEVICE inline

namespace logis::kernels {

/// Where `exponential` saturates: short of overflow, and of subnormal numbers.
template <class Real>
inline constexpr Real kExponentLimit = sizeof(Real) == 4 ? 80 : 700;

/// Minimax for log(1 + x) / x on [0, 1]: the logarithm's error is at most 3e-8, and at most 4e-6 of itself.
struct LogOnePlusPolynomial {
  float coefficient[8] = {0.999996424F, -0.499874045F,  0.331798255F,  -0.240730765F,
                          0.167647884F, -0.0953225335F, 0.0360845501F, -0.00645262111F};
};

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
template <class V> LOGIS_FORMULA V bounded_exponential(V x) { return std::exp(x); }
// clang-format on

/// log(1 + x) would lose a tiny x, which a row of a million trials multiplies back up.
LOGIS_FORMULA float log_one_plus(float x) {
  constexpr LogOnePlusPolynomial kPolynomial;
  float sum = kPolynomial.coefficient[7];
  for (int k = 6; k >= 0; --k) sum = sum * x + kPolynomial.coefficient[k];
  return sum * x;
}

#ifdef __CUDA_ARCH__
// Left to itself, the compiler fuses the wrong product of a chain, which costs an instruction.
__device__ inline float mul_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }

// In float, a GPU's special-function unit is exact enough and several times faster. Subnormals do not matter here.
__device__ inline float quotient(float a, float b) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
  return a * b;
}

__device__ inline float bounded_exponential(float x) {
  x *= 1.44269504089F;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif

template <class V>
LOGIS_FORMULA V exponential(V x) {
  return bounded_exponential(smaller<V>(x, kExponentLimit<V>));
}

#include "kernels/formulas-inl.hpp"

}  // namespace scalar
}  // namespace logis::kernels

#undef LOGIS_FORMULA
