// Loops over a block of rows in double: reading, column statistics, and Newton's terms.
// Included by simd.cpp, once for each instruction set.

constexpr ptrdiff_t kRowsAhead = 48;

template <class Source, class Real>
void read_block(const ColumnBlock& block, size_t first, size_t count, const double* HWY_RESTRICT centre,
                const double* HWY_RESTRICT inverse_scale, Real* HWY_RESTRICT out, size_t stride) {
  const ptrdiff_t row_stride = block.row_stride;
  const Source* values = static_cast<const Source*>(block.values) + static_cast<ptrdiff_t>(first) * row_stride;
  if constexpr (std::is_same_v<Source, Real> && sizeof(Real) == 8) {
    if (block.column_stride == 1 && block.width >= kLanes<double>) {
      const size_t last = block.width - kLanes<double>;  // this vector may overlap the one before
      for (size_t r = 0; r < count; ++r, values += row_stride, out += stride) {
        for (size_t j = 0; j < last; j += kLanes<double>) {
          __builtin_prefetch(values + kRowsAhead * row_stride + j, 0, 2);
          store((load(values + j) - load(centre + j)) * load(inverse_scale + j), out + j);
        }
        store((load(values + last) - load(centre + last)) * load(inverse_scale + last), out + last);
      }
      return;
    }
  }
  if (block.column_stride == 1 && block.width > 1) {
    for (size_t r = 0; r < count; ++r, values += row_stride) {
      for (size_t j = 0; j < block.width; ++j) {
        out[r * stride + j] = static_cast<Real>((values[j] - centre[j]) * inverse_scale[j]);
      }
    }
    return;
  }
  for (size_t j = 0; j < block.width; ++j, values += block.column_stride) {
    for (size_t r = 0; r < count; ++r) {
      const Source value = values[static_cast<ptrdiff_t>(r) * row_stride];
      out[r * stride + j] = static_cast<Real>((value - centre[j]) * inverse_scale[j]);
    }
  }
}

constexpr size_t kColumnsAtOnce = 8;

/// Columns of doubles, each contiguous, read together so that the writes fill whole cache lines.
template <class Real>
void read_columns(const std::array<const double*, kColumnsAtOnce>& columns, size_t count,
                  const double* HWY_RESTRICT centre, const double* HWY_RESTRICT inverse_scale, Real* HWY_RESTRICT out,
                  size_t stride) {
  for (size_t r = 0; r < count; ++r) {
    // Each column is a stream of its own, and there are more than the hardware follows.
    __builtin_prefetch(columns[r % kColumnsAtOnce] + count + r, 0, 2);
#pragma GCC unroll 8
    for (size_t j = 0; j < kColumnsAtOnce; ++j)
      out[r * stride + j] = static_cast<Real>((columns[j][r] - centre[j]) * inverse_scale[j]);
  }
}

template <class Real>
void read_rows(const Rows& rows, size_t first, size_t count, Real* out, size_t stride) {
  size_t index = 0;  // of the block
  size_t done = 0;   // of its columns
  for (size_t j = 0; j < rows.width();) {
    const double* centre = rows.centre.data() + j;
    const double* inverse_scale = rows.inverse_scale.data() + j;
    std::array<const double*, kColumnsAtOnce> columns{};
    size_t found = 0;
    size_t next_index = index;
    size_t next_done = done;
    for (; found < kColumnsAtOnce && j + found < rows.width(); ++found) {
      const ColumnBlock& next = rows.features[next_index];
      if (next.values == nullptr || next.element != Element::float64 || next.row_stride != 1) break;
      columns[found] =
          static_cast<const double*>(next.values) + static_cast<ptrdiff_t>(next_done) * next.column_stride + first;
      next_done = next_done + 1 < next.width ? next_done + 1 : 0;
      next_index += next_done == 0 ? 1 : 0;
    }
    if (found == kColumnsAtOnce) {
      read_columns(columns, count, centre, inverse_scale, out + j, stride);
      j += found;
      index = next_index;
      done = next_done;
      continue;
    }

    ColumnBlock block = rows.features[index++];
    const size_t width = block.width - done;
    if (done > 0) block = block.column(std::exchange(done, 0));
    block.width = width;
    if (block.values == nullptr) {
      const auto value = static_cast<Real>((block.constant - *centre) * *inverse_scale);
      for (size_t r = 0; r < count; ++r) out[r * stride + j] = value;
    } else if (block.element == Element::float64) {
      read_block<double>(block, first, count, centre, inverse_scale, out + j, stride);
    } else if (block.element == Element::float32) {
      read_block<float>(block, first, count, centre, inverse_scale, out + j, stride);
    } else {
      read_block<std::uint8_t>(block, first, count, centre, inverse_scale, out + j, stride);
    }
    j += width;
  }
}

inline void add_column_sums(double* x, size_t stride, size_t rows, const double* weight, std::span<const Clip> clips,
                            std::span<ColumnSums> sums) {
  using V = Vector<double>;
  double total = 0;
  for (size_t r = 0; r < rows; ++r) {
    total += weight[r];
    for (size_t j = 0; j < clips.size(); ++j) x[r * stride + j] = clips[j](x[r * stride + j]);
  }
  for (size_t j = 0; j < sums.size(); j += kLanes<double>) {
    V mean = splat<V>(0);
    V low = splat<V>(HUGE_VAL);
    V high = splat<V>(-HUGE_VAL);
    for (size_t r = 0; r < rows; ++r) {
      const V value = load(x + r * stride + j);
      mean = mul_add(splat<V>(weight[r]), value, mean);
      if (weight[r] == 0) continue;
      low = smaller(low, value);
      high = larger(high, value);
    }
    mean = mean * splat<V>(total > 0 ? 1 / total : 0);
    V squares = splat<V>(0);
    V inner = splat<V>(0);
    for (size_t r = 0; r < rows; ++r) {
      const V value = load(x + r * stride + j);
      const V deviation = value - mean;
      squares = mul_add(splat<V>(weight[r]) * deviation, deviation, squares);
      if (weight[r] != 0) inner = larger(inner, smaller(value - low, high - value));
    }
    double lane[5][kLanes<double>];
    store(mean, lane[0]);
    store(squares, lane[1]);
    store(low, lane[2]);
    store(high, lane[3]);
    store(inner, lane[4]);
    for (size_t i = 0; i < std::min(kLanes<double>, sums.size() - j); ++i) {
      sums[j + i].merge({total, lane[0][i], lane[1][i], lane[2][i], lane[3][i], lane[4][i] > 0});
    }
  }
}

inline double newton_terms(const double* logits, const double* successes, const double* failures, size_t padded_count,
                           double* slope, double* curvature) {
  auto sum = splat<Vector<double>>(0);
  for (size_t r = 0; r < padded_count; r += kLanes<double>) {
    Vector<double> first;
    Vector<double> second;
    sum = sum + log_likelihood(load(logits + r), load(successes + r), load(failures + r), first, second);
    store(first, slope + r);
    store(second, curvature + r);
  }
  return sum_of(sum);
}

inline void scale_rows(const double* x, size_t stride, const double* factor, size_t rows, size_t padded_width,
                       double* out, size_t out_stride) {
  for (size_t r = 0; r < rows; ++r) {
    const auto by = splat<Vector<double>>(factor[r]);
    for (size_t j = 0; j < padded_width; j += kLanes<double>) {
      store(load(x + r * stride + j) * by, out + r * out_stride + j);
    }
  }
}

inline void add_log_likelihoods(const double* logits, size_t padded_count, const Observation* rows, size_t count,
                                double* sums) {
  using V = Vector<double>;
  const V zero = splat<V>(0);
  for (size_t s = 0; s < padded_count; s += kLanes<double>) {
    V sum = zero;
    V excess = zero;  // of the product of 1 + e over one, so that rows of one trial share a logarithm
    for (size_t r = 0; r < count; ++r) {
      const V logit = load(logits + r * padded_count + s) + splat<V>(rows[r].offset);
      const V successes = splat<V>(rows[r].total_successes());
      const V failures = splat<V>(rows[r].total_failures());
      if (rows[r].total_trials() != 1) {
        sum = sum + log_likelihood(logit, successes, failures);
        continue;
      }
      const V e = exponential(zero - magnitude(logit));
      sum = sum + (successes * smaller(logit, zero) - failures * larger(logit, zero));
      excess = mul_add(excess, splat<V>(1) + e, e);
    }
    store(load(sums + s) + (sum - exact_log_one_plus(excess)), sums + s);
  }
}
