// The vocabulary of formulas-inl.hpp on Highway vectors, and on bundles of them.
// Included by simd.cpp, once for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <class T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

constexpr size_t kBundleVectors = (HWY_MAX_BYTES == 64 || HWY_ARCH_ARM_A64) ? 4 : 2;  // for 32 registers, or 16

/// Vectors that go through a formula in step. A formula is a long chain, and a core cannot look far enough ahead to
/// overlap the chains of a plain loop.
template <class T>
struct Bundle {
  using Cell = T;
  static constexpr size_t kCount = kBundleVectors * kLanes<T>;
  Vector<T> part[kBundleVectors];
};

template <class V>
concept Bundled = requires {
  typename V::Cell;
};
template <class V>
concept Single = !Bundled<V>;

template <Single V>
hn::TFromV<V> lane_of(V);
template <class T>
T lane_of(Bundle<T>);
template <class V>
using Lane = decltype(lane_of(std::declval<V>()));
template <class V>
using Tag = hn::ScalableTag<Lane<V>>;

// clang-format off
template <class T> HWY_INLINE Vector<T> load(const T* from) { return hn::LoadU(hn::ScalableTag<T>(), from); }
template <Single V> HWY_INLINE void store(V x, Lane<V>* to) { hn::StoreU(x, Tag<V>(), to); }
template <Single V> HWY_INLINE Lane<V> sum_of(V x) { return hn::GetLane(hn::SumOfLanes(Tag<V>(), x)); }
template <Single V, class Number> HWY_INLINE V splat(Number x) { return hn::Set(Tag<V>(), static_cast<Lane<V>>(x)); }
template <Single V> HWY_INLINE V mul_add(V a, V b, V c) { return hn::MulAdd(a, b, c); }
template <Single V> HWY_INLINE V magnitude(V x) { return hn::Abs(x); }
template <Single V> HWY_INLINE V smaller(V a, V b) { return hn::Min(a, b); }
template <Single V> HWY_INLINE V larger(V a, V b) { return hn::Max(a, b); }
template <Single V> HWY_INLINE V if_negative(V x, V yes, V no) { return hn::IfThenElse(x < splat<V>(0), yes, no); }
template <Single V> HWY_INLINE V add_if_less(V a, V b, V x, V sum) { return hn::IfThenElse(a < b, sum + x, sum); }
template <Single V> HWY_INLINE V quotient(V a, V b) { return a / b; }
template <Single V> HWY_INLINE V square_root(V x) { return hn::Sqrt(x); }
template <Single V> HWY_INLINE V logarithm(V x) { return hn::Log(Tag<V>(), x); }
template <Single V> HWY_INLINE V sine(V x) { return hn::Sin(Tag<V>(), x); }
template <Single V> HWY_INLINE V cosine(V x) { return hn::Cos(Tag<V>(), x); }
template <Single V> HWY_INLINE V exact_exponential(V x) { return hn::Exp(Tag<V>(), x); }
template <Single V> HWY_INLINE V exact_log_one_plus(V x) { return hn::Log1p(Tag<V>(), x); }
template <Single V> HWY_INLINE V plus(V a, V b) { return a + b; }
template <Single V> HWY_INLINE V minus(V a, V b) { return a - b; }
template <Single V> HWY_INLINE V times(V a, V b) { return a * b; }
// clang-format on

/// Floats times two to the power of the integer in the low bits of `exponent`, or over it.
template <Single V>
HWY_INLINE V scaled_up(V x, V exponent) {
  const hn::RebindToSigned<Tag<V>> bits;
  return hn::BitCast(Tag<V>(), hn::BitCast(bits, x) + hn::ShiftLeft<23>(hn::BitCast(bits, exponent)));
}

template <Single V>
HWY_INLINE V scaled_down(V x, V exponent) {
  const hn::RebindToSigned<Tag<V>> bits;
  return hn::BitCast(Tag<V>(), hn::BitCast(bits, x) - hn::ShiftLeft<23>(hn::BitCast(bits, exponent)));
}

/// Of positive floats. Infinity counts as 2^128.
template <Single V>
HWY_INLINE V exponent_of(V x) {
  const hn::RebindToSigned<Tag<V>> bits;
  return hn::ConvertTo(Tag<V>(), hn::ShiftRight<23>(hn::BitCast(bits, x)) - hn::Set(bits, 127));
}

template <Single V>
HWY_INLINE V mantissa_of(V x) {
  const hn::RebindToSigned<Tag<V>> bits;
  return hn::Or(hn::And(x, hn::BitCast(Tag<V>(), hn::Set(bits, 0x7fffff))), splat<V>(1));
}

#define LOGIS_EACH_PART(v) _Pragma("GCC unroll 4") for (size_t v = 0; (v) < kBundleVectors; ++(v))
#define LOGIS_ON_BUNDLES(name)                                           \
  template <Bundled V, class... Others>                                  \
  HWY_INLINE V name(const V& x, const Others&... others) {               \
    V out;                                                               \
    LOGIS_EACH_PART(v) out.part[v] = name(x.part[v], others.part[v]...); \
    return out;                                                          \
  }
// clang-format off
LOGIS_ON_BUNDLES(mul_add) LOGIS_ON_BUNDLES(magnitude) LOGIS_ON_BUNDLES(smaller) LOGIS_ON_BUNDLES(larger)
LOGIS_ON_BUNDLES(if_negative) LOGIS_ON_BUNDLES(quotient) LOGIS_ON_BUNDLES(logarithm) LOGIS_ON_BUNDLES(plus)
LOGIS_ON_BUNDLES(minus) LOGIS_ON_BUNDLES(times) LOGIS_ON_BUNDLES(scaled_up) LOGIS_ON_BUNDLES(scaled_down)
LOGIS_ON_BUNDLES(exact_exponential) LOGIS_ON_BUNDLES(exact_log_one_plus) LOGIS_ON_BUNDLES(add_if_less)
LOGIS_ON_BUNDLES(square_root) LOGIS_ON_BUNDLES(exponent_of) LOGIS_ON_BUNDLES(mantissa_of)
template <Bundled V> HWY_INLINE V operator+(const V& a, const V& b) { return plus(a, b); }
template <Bundled V> HWY_INLINE V operator-(const V& a, const V& b) { return minus(a, b); }
template <Bundled V> HWY_INLINE V operator*(const V& a, const V& b) { return times(a, b); }
// clang-format on

template <Bundled V, class Number>
HWY_INLINE V splat(Number x) {
  V out;
  LOGIS_EACH_PART(v) out.part[v] = splat<Vector<Lane<V>>>(x);
  return out;
}

template <class T>
HWY_INLINE Bundle<T> load_bundle(const T* from) {
  Bundle<T> out;
  LOGIS_EACH_PART(v) out.part[v] = load(from + v * kLanes<T>);
  return out;
}

template <class V>
HWY_INLINE V load_as(const Lane<V>* from) {
  if constexpr (Bundled<V>) {
    return load_bundle(from);
  } else {
    return load(from);
  }
}

template <class T>
HWY_INLINE void store(const Bundle<T>& x, T* to) {
  LOGIS_EACH_PART(v) store(x.part[v], to + v * kLanes<T>);
}

template <class T>
HWY_INLINE T sum_of(const Bundle<T>& x) {
  Vector<T> total = x.part[0];
  LOGIS_EACH_PART(v) total = v == 0 ? total : total + x.part[v];
  return sum_of(total);
}

template <class T>
HWY_INLINE bool all_under(const Bundle<T>& x, T limit) {
  Vector<T> largest = x.part[0];
  LOGIS_EACH_PART(v) largest = v == 0 ? largest : larger(largest, x.part[v]);
  return hn::AllTrue(hn::ScalableTag<T>(), largest < splat<Vector<T>>(limit));
}
#undef LOGIS_ON_BUNDLES
#undef LOGIS_EACH_PART

template <class V, size_t kCount>
HWY_INLINE V polynomial(V x, const float (&coefficient)[kCount]) {
  V sum = splat<V>(coefficient[kCount - 1]);
#pragma GCC unroll 8
  for (size_t k = kCount - 1; k > 0; --k) sum = mul_add(sum, x, splat<V>(coefficient[k - 1]));
  return sum;
}

/// Minimax for 2^x on [-1/2, 1/2], with a relative error of 1e-7, in half the instructions of Highway's.
constexpr float kExp2[] = {1, 0.693146978F, 0.240222421F, 0.0555073374F, 0.00967151245F, 0.00132647267F};

/// Splits x / log 2 into its nearest integer, in the low bits of `exponent`, and the fraction that is left.
template <class V>
HWY_INLINE V split_exponent(V x, V& exponent) {
  const V log2_e = splat<V>(1.44269504089);
  const V rounder = splat<V>(0x1.8p23);
  exponent = mul_add(x, log2_e, rounder);
  return mul_add(x, log2_e, rounder - exponent);
}

template <class V>
HWY_INLINE V bounded_exponential(V x) {
  if constexpr (sizeof(Lane<V>) == 8) {
    return exact_exponential(x);
  } else {
    V exponent;
    const V fraction = split_exponent(x, exponent);
    return scaled_up(polynomial(fraction, kExp2), exponent);
  }
}

template <class V>
HWY_INLINE V exponential(V x) {
  constexpr Lane<V> kLimit = kExponentLimit<Lane<V>>;
  return bounded_exponential(smaller(larger(x, splat<V>(-kLimit)), splat<V>(kLimit)));
}

/// exp(x) and exp(-x) in float, which share the polynomial's even and odd parts.
template <class V>
HWY_INLINE void bounded_exponentials(V x, V& up, V& down) {
  static constexpr float kEven[] = {kExp2[0], kExp2[2], kExp2[4]};
  static constexpr float kOdd[] = {kExp2[1], kExp2[3], kExp2[5]};
  V exponent;
  const V fraction = split_exponent(x, exponent);
  const V even = polynomial(fraction * fraction, kEven);
  const V odd = fraction * polynomial(fraction * fraction, kOdd);
  up = scaled_up(even + odd, exponent);
  down = scaled_down(even - odd, exponent);
}

template <class V>
HWY_INLINE V log_one_plus(V x) {
  if constexpr (sizeof(Lane<V>) == 8) {
    return exact_log_one_plus(x);
  } else {
    static constexpr LogOnePlusPolynomial kPolynomial;
    return x * polynomial(x, kPolynomial.coefficient);
  }
}
