// The vocabulary of formulas-inl.hpp on Highway vectors. Included by simd.cpp, once for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <class T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class V>
using Lane = hn::TFromV<V>;
template <class V>
using Tag = hn::ScalableTag<Lane<V>>;

// clang-format off
template <class T> HWY_INLINE Vector<T> load(const T* from) { return hn::LoadU(hn::ScalableTag<T>(), from); }
template <class V> HWY_INLINE void store(V x, Lane<V>* to) { hn::StoreU(x, Tag<V>(), to); }
template <class V> HWY_INLINE Lane<V> sum_of(V x) { return hn::GetLane(hn::SumOfLanes(Tag<V>(), x)); }
template <class V, class Number> HWY_INLINE V splat(Number x) { return hn::Set(Tag<V>(), static_cast<Lane<V>>(x)); }
template <class V> HWY_INLINE V mul_add(V a, V b, V c) { return hn::MulAdd(a, b, c); }
template <class V> HWY_INLINE V magnitude(V x) { return hn::Abs(x); }
template <class V> HWY_INLINE V smaller(V a, V b) { return hn::Min(a, b); }
template <class V> HWY_INLINE V larger(V a, V b) { return hn::Max(a, b); }
template <class V> HWY_INLINE V if_negative(V x, V yes, V no) { return hn::IfThenElse(x < splat<V>(0), yes, no); }
template <class V> HWY_INLINE V quotient(V a, V b) { return a / b; }
template <class V> HWY_INLINE V square_root(V x) { return hn::Sqrt(x); }
template <class V> HWY_INLINE V logarithm(V x) { return hn::Log(Tag<V>(), x); }
template <class V> HWY_INLINE V sine(V x) { return hn::Sin(Tag<V>(), x); }
template <class V> HWY_INLINE V cosine(V x) { return hn::Cos(Tag<V>(), x); }
// clang-format on

template <class V, size_t kCount>
HWY_INLINE V polynomial(V x, const float (&coefficient)[kCount]) {
  V sum = splat<V>(coefficient[kCount - 1]);
#pragma GCC unroll 8
  for (size_t k = kCount - 1; k > 0; --k) sum = mul_add(sum, x, splat<V>(coefficient[k - 1]));
  return sum;
}

/// In float, a minimax polynomial with a relative error of 1e-7, in half the instructions of Highway's.
template <class V>
HWY_INLINE V exponential(V x) {
  constexpr Lane<V> kLimit = kExponentLimit<Lane<V>>;
  x = smaller(larger(x, splat<V>(-kLimit)), splat<V>(kLimit));
  if constexpr (sizeof(Lane<V>) == 8) {
    return hn::Exp(Tag<V>(), x);
  } else {
    static constexpr float kExp2[] = {1, 0.693146978F, 0.240222421F, 0.0555073374F, 0.00967151245F, 0.00132647267F};
    const hn::RebindToSigned<Tag<V>> integers;
    const V log2_e = splat<V>(1.44269504089);
    const V rounder = splat<V>(0x1.8p23);  // adding it leaves the nearest integer in the low bits
    const V shifted = mul_add(x, log2_e, rounder);
    const V mantissa = polynomial(mul_add(x, log2_e, rounder - shifted), kExp2);
    return hn::BitCast(Tag<V>(), hn::BitCast(integers, mantissa) + hn::ShiftLeft<23>(hn::BitCast(integers, shifted)));
  }
}

template <class V>
HWY_INLINE V log_one_plus(V x) {
  if constexpr (sizeof(Lane<V>) == 8) {
    return hn::Log1p(Tag<V>(), x);
  } else {
    static constexpr LogOnePlusPolynomial kPolynomial;
    return x * polynomial(x, kPolynomial.coefficient);
  }
}
