// Loops over one panel of draws in a fit: making them, and summing rows for them while the products are in L1.
// Included by simd.cpp, once for each instruction set.

inline void normals(const RandomKey& key, std::uint32_t block, float* out) {
  const RandomKey first = key;  // a copy, which the stores below cannot change
  for (size_t s = 0; s < kPanel; ++s) {
    const RandomBits bits = random_bits(first + s, block);
    for (size_t k = 0; k < 4; ++k) {
      out[k * kPanel + s] =
          static_cast<float>(static_cast<std::int32_t>(k % 2 == 0 ? bits.word[k] >> 1U : bits.word[k]));
    }
  }
  for (float* pair : {out, out + 2 * kPanel}) {
    for (size_t s = 0; s < kPanel; s += kLanes<float>) {
      Vector<float> first_normal;
      Vector<float> second_normal;
      normal_pair(load(pair + s), load(pair + kPanel + s), first_normal, second_normal);
      store(first_normal, pair + s);
      store(second_normal, pair + kPanel + s);
    }
  }
}

/// The remainders of middling t. As softplus(z + t) - softplus(z) = log(1 + p (exp(t) - 1)), rows of one trial can
/// share a logarithm.
class RunningProducts {
  using V = Bundle<float>;

 public:
  static constexpr float kLimit = 5;

  /// With a smaller p, the factors would round to one.
  static bool serves(const SoftplusTerms<float>& row) { return row.trials == 1 && row.p > 1e-5F; }

  HWY_INLINE RunningProducts() : ahead_(splat<V>(1)), behind_(splat<V>(1)) {}

  HWY_INLINE void add(const SoftplusTerms<float>& row, const V& t, V& odd, V& even) {
    const V p = splat<V>(row.p);
    const V minus_p = splat<V>(-row.p);
    odd = mul_add(minus_p, t, odd);
    even = mul_add(splat<V>(-row.half_variance), t * t, even);
    V up;
    V down;
    bounded_exponentials(t, up, down);
    ahead_ = mul_add(ahead_, mul_add(p, up, minus_p), ahead_);
    behind_ = mul_add(behind_, mul_add(p, down, minus_p), behind_);
    if (++factors_ == static_cast<int>(kExponentLimit<float> / kLimit)) settle(odd, even);
  }

  HWY_INLINE void settle(V& odd, V& even) {
    if (std::exchange(factors_, 0) == 0) return;
    const V ahead = logarithm(ahead_);
    const V behind = logarithm(behind_);
    odd = mul_add(splat<V>(0.5), ahead - behind, odd);
    even = mul_add(splat<V>(0.5), ahead + behind, even);
    ahead_ = behind_ = splat<V>(1);
  }

 private:
  V ahead_;
  V behind_;
  int factors_ = 0;
};

template <class Real>
void add_remainders(const Real* products, const RowTerms<Real>* terms, size_t rows, const Real* scale, Real* sums) {
  using V = Bundle<Real>;
  for (size_t s = 0; s < kPanel; s += V::kCount) {
    V odd = splat<V>(0);
    V even = splat<V>(0);
    V ahead = load_bundle(sums + s);
    V behind = load_bundle(sums + kPanel + s);
    RunningProducts middling;
    for (size_t r = 0; r < rows; ++r) {
      const RowTerms<Real>& row = terms[r];
      const V t = load_bundle(products + r * kPanel + s) * load_bundle(scale + s) * splat<V>(row.sign);
      if constexpr (sizeof(Real) == 8) {  // NOLINT(bugprone-branch-clone): the routes between exist only in float
        add_safe_remainders(row.safe, t, ahead, behind);
      } else if (all_under(t * t, kSeriesLimit * kSeriesLimit)) {
        add_series_remainder(row.series, t, odd, even);
      } else if (RunningProducts::serves(row.safe) &&
                 all_under(t * t, RunningProducts::kLimit * RunningProducts::kLimit)) {
        middling.add(row.safe, t, odd, even);
      } else {
        add_safe_remainders(row.safe, t, ahead, behind);
      }
    }
    if constexpr (sizeof(Real) == 4) middling.settle(odd, even);
    store(ahead + (even + odd), sums + s);
    store(behind + (even - odd), sums + kPanel + s);
  }
}

inline void slope_changes(float* products, const RowTerms<float>* terms, size_t rows) {
  using V = Bundle<float>;
  for (size_t r = 0; r < rows; ++r) {
    const V sign = splat<V>(terms[r].sign);
    for (size_t s = 0; s < kPanel; s += V::kCount) {
      float* cells = products + r * kPanel + s;
      store(sign * slope_change(terms[r].safe, sign * load_bundle(cells)), cells);
    }
  }
}
