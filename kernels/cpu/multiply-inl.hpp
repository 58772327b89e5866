// The one register-tiled matrix product behind every CPU stage.
// Included by simd.cpp, once for each instruction set.

template <class V>
HWY_INLINE V multiply_accumulate(V a, V b, V sum) {
  if constexpr (!std::is_integral_v<Lane<V>>) {
    return mul_add(a, b, sum);
  } else {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    // Highway 1.0 lacks VNNI, and GCC 12 spills the sums around its intrinsic.
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
#else
    const hn::Repartition<std::int16_t, Tag<V>> halves;
    V unused = sum;
    return hn::ReorderWidenMulAccumulate(Tag<V>(), hn::BitCast(halves, a), hn::BitCast(halves, b), sum, unused);
#endif
  }
}

template <size_t kRows, size_t kVectors, class Operand>
HWY_INLINE void add_products(const Operand* a, size_t row_stride, const Operand* b, Vector<Operand>* sum) {
  using V = Vector<Operand>;
  V column[kVectors];
#pragma GCC unroll 4
  for (size_t v = 0; v < kVectors; ++v) column[v] = load(b + v * kLanes<Operand>);
#pragma GCC unroll 6
  for (size_t r = 0; r < kRows; ++r) {
    const V cell = splat<V>(a[r * row_stride]);
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      sum[r * kVectors + v] = multiply_accumulate(cell, column[v], sum[r * kVectors + v]);
    }
  }
}

// Winograd's inner product: a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, exactly in integers. The last two terms
// are summed once for each row and draw, so a product is traded for two additions. Zen has twice as many pipes that add
// as pipes that multiply, and crossing two of every three steps fills them all. Shallow products gain nothing.
constexpr size_t crossed_triples(size_t pairs) { return pairs < 15 ? 0 : pairs / 3; }

template <size_t kRows, size_t kVectors, class Operand>
HWY_INLINE void add_crossed_products(const Operand* a, size_t row_stride, const Operand* b, Vector<Operand>* sum) {
  using V = Vector<Operand>;
  const hn::Repartition<std::int16_t, Tag<V>> halves;
  V b0[kVectors];
  V b1[kVectors];
#pragma GCC unroll 4
  for (size_t v = 0; v < kVectors; ++v) {
    b0[v] = load(b + v * kLanes<Operand>);
    b1[v] = load(b + kPanel + v * kLanes<Operand>);
  }
#pragma GCC unroll 4
  for (size_t r = 0; r < kRows; ++r) {
    const auto a0 = hn::BitCast(halves, splat<V>(a[r * row_stride]));
    const auto a1 = hn::BitCast(halves, splat<V>(a[r * row_stride + 1]));
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      sum[r * kVectors + v] =
          multiply_accumulate(hn::BitCast(Tag<V>(), a0 + hn::BitCast(halves, b1[v])),
                              hn::BitCast(Tag<V>(), a1 + hn::BitCast(halves, b0[v])), sum[r * kVectors + v]);
    }
  }
}

template <bool kCrossed, size_t kRows, size_t kVectors, class Operand>
HWY_INLINE void multiply_tile(const Product<Operand>& product, size_t first_row, size_t first_column) {
  using V = Vector<Operand>;
  const size_t row_stride = product.a_row_stride;
  const Operand* a = product.a + first_row * row_stride;
  const Operand* b = product.b + first_column;
  size_t remaining = product.depth;
  V sum[kRows * kVectors];
#pragma GCC unroll 24
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    sum[i] = kCrossed ? splat<V>(a[i / kVectors * row_stride + remaining]) +
                            load(b + remaining * kPanel + i % kVectors * kLanes<Operand>)
                      : splat<V>(0);
  }
  if constexpr (kCrossed) {
    do {
      add_products<kRows, kVectors>(a, row_stride, b, sum);
      add_crossed_products<kRows, kVectors>(a + 1, row_stride, b + kPanel, sum);
      a += 3;
      b += 3 * kPanel;
    } while ((remaining -= 3) >= 3);
  } else {
    if (remaining == 0) __builtin_unreachable();
  }
  for (; remaining > 0; --remaining, a += product.a_step, b += product.b_stride)
    add_products<kRows, kVectors>(a, row_stride, b, sum);

  const size_t c_stride = product.c_stride;
  const bool accumulate = product.accumulate;
  RealOf<Operand>* corner = product.c + first_row * c_stride + first_column;
#pragma GCC unroll 24
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    RealOf<Operand>* c = corner + (i / kVectors) * c_stride + (i % kVectors) * kLanes<Operand>;
    if constexpr (std::is_integral_v<Operand>) {
      store(hn::ConvertTo(hn::ScalableTag<float>(), sum[i]), c);
    } else {
      store(accumulate ? sum[i] + load(c) : sum[i], c);
    }
  }
}

/// Covers the columns from `column` with the widest tiles that fit, then with narrower ones.
template <bool kCrossed, size_t kVectors = kBundleVectors, class Operand>
HWY_NOINLINE void multiply_from(const Product<Operand>& product, size_t column) {
  constexpr size_t kRows = kCrossed ? 4 : 6;  // as many as the registers hold
  for (; column + kVectors * kLanes<Operand> <= product.width; column += kVectors * kLanes<Operand>) {
    size_t row = 0;
    for (; row + kRows <= product.rows; row += kRows) multiply_tile<kCrossed, kRows, kVectors>(product, row, column);
    for (; row + 2 <= product.rows; row += 2) multiply_tile<kCrossed, 2, kVectors>(product, row, column);
    if (row < product.rows) multiply_tile<kCrossed, 1, kVectors>(product, row, column);
  }
  if constexpr (kVectors > 1 && !std::is_integral_v<Operand>) {  // integers come in whole panels
    if (column < product.width) multiply_from<kCrossed, kVectors - 1>(product, column);
  }
}

template <class Operand>
void multiply(const Product<Operand>& product) {
  multiply_from<false>(product, 0);
}

/// For packed rows and one packed panel, whose corrections follow their depth.
template <class Operand>
void multiply_crossed(const Product<Operand>& product) {
  crossed_triples(product.depth) > 0 ? multiply_from<true>(product, 0) : multiply_from<false>(product, 0);
}

inline void multiply_sparse(const SparseEntry* entries, const size_t* starts, size_t rows, const float* panel,
                            float* out) {
  using V = Vector<float>;
  constexpr size_t kVectors = kPanel / kLanes<float>;
  for (size_t r = 0; r < rows; ++r) {
    V sum[kVectors];
#pragma GCC unroll 16
    for (V& each : sum) each = splat<V>(0);
    for (const SparseEntry* entry = entries + starts[r]; entry != entries + starts[r + 1]; ++entry) {
      const V value = splat<V>(entry->rounded);
#pragma GCC unroll 16
      for (size_t v = 0; v < kVectors; ++v)
        sum[v] = mul_add(value, load(panel + entry->column * kPanel + v * kLanes<float>), sum[v]);
    }
#pragma GCC unroll 16
    for (size_t v = 0; v < kVectors; ++v) store(sum[v], out + r * kPanel + v * kLanes<float>);
  }
}

inline double dot(const double* a, const double* b, size_t padded_count) {
  auto sum = splat<Vector<double>>(0);
  for (size_t j = 0; j < padded_count; j += kLanes<double>) sum = mul_add(load(a + j), load(b + j), sum);
  return sum_of(sum);
}

inline void dots(const double* a, size_t stride, const double* b, size_t b_stride, size_t rows, double* out) {
  for (size_t r = 0; r < rows; ++r) out[r] = dot(a + r * stride, b + r * b_stride, stride);
}
