// Loops over one panel of draws in a fit: making them, and summing rows for them while the products are in L1.
// Included by simd.cpp, once for each instruction set.

inline void normals(const RandomKey& key, std::uint32_t block, float* out) {
  const philox4x32_key_t seed = {{static_cast<std::uint32_t>(key.seed), static_cast<std::uint32_t>(key.seed >> 32U)}};
  const std::uint64_t first = key.first;
  const std::uint32_t stream = key.stream;
  for (size_t s = 0; s < kPanel; ++s) {
    const std::uint64_t draw = first + s;
    const philox4x32_ctr_t counter = {
        {static_cast<std::uint32_t>(draw), static_cast<std::uint32_t>(draw >> 32U), block, stream}};
    const philox4x32_ctr_t bits = philox4x32(counter, seed);
    for (size_t k = 0; k < 4; ++k) {
      out[k * kPanel + s] = static_cast<float>(static_cast<std::int32_t>(k % 2 == 0 ? bits.v[k] >> 1U : bits.v[k]));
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

template <class Real>
void add_remainders(const Real* products, const RowTerms<Real>* terms, size_t rows, const Real* scale, Real* sums) {
  using V = Vector<Real>;
  constexpr size_t kVectors = HWY_MAX_BYTES == 64 ? 4 : 2;
  for (size_t first = 0; first < kPanel; first += kVectors * kLanes<Real>) {
    V odd[kVectors];
    V even[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) odd[v] = even[v] = splat<V>(0);
    for (size_t r = 0; r < rows; ++r) {
      V t[kVectors];
      V farthest = splat<V>(0);
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        const size_t s = first + v * kLanes<Real>;
        t[v] = load(products + r * kPanel + s) * load(scale + s) * splat<V>(terms[r].sign);
        farthest = larger(farthest, t[v] * t[v]);
      }
      if (sizeof(Real) == 4 && hn::AllTrue(Tag<V>(), farthest < splat<V>(kSeriesReach * kSeriesReach))) {
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) add_series_remainder(terms[r].series, t[v], odd[v], even[v]);
      } else {
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) add_safe_remainder(terms[r].safe, t[v], odd[v], even[v]);
      }
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      Real* sum = sums + first + v * kLanes<Real>;
      store(load(sum) + odd[v], sum);
      store(load(sum + kPanel) + even[v], sum + kPanel);
    }
  }
}

inline void slope_changes(float* products, const RowTerms<float>* terms, size_t rows) {
  for (size_t r = 0; r < rows; ++r) {
    const RowTerms<float> row = terms[r];
    const auto sign = splat<Vector<float>>(row.sign);
#pragma GCC unroll 4
    for (size_t s = 0; s < kPanel; s += kLanes<float>) {
      float* cell = products + r * kPanel + s;
      store(sign * slope_change(row.safe, sign * load(cell)), cell);
    }
  }
}
