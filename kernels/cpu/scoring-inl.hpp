// Loops over all the draws of one row: its probability's moments, and its share of a total.
// Included by simd.cpp, once for each instruction set.

/// The weighted sums of t to the powers 1 to 6. Returns false if some t is too large for a series in them.
template <bool kMirrored>
bool sum_powers(const float* products, float row_scale, const DrawLanes<float>& draws, double* power) {
  using V = Vector<float>;
  V sum[6] = {splat<V>(0), splat<V>(0), splat<V>(0), splat<V>(0), splat<V>(0), splat<V>(0)};
  V farthest = splat<V>(0);
  for (size_t s = 0; s < draws.count; s += kLanes<float>) {
    const V t = load(products + s) * load(draws.scale + s) * splat<V>(row_scale);
    const V t2 = t * t;
    const V t4 = t2 * t2;
    const V plus = load(draws.plus + s);
    const V odd = (kMirrored ? plus - load(draws.minus + s) : plus) * t;
    const V even = (kMirrored ? plus + load(draws.minus + s) : plus) * t2;
    farthest = larger(farthest, t2);
    sum[0] = sum[0] + odd;
    sum[1] = sum[1] + even;
    sum[2] = mul_add(odd, t2, sum[2]);
    sum[3] = mul_add(even, t2, sum[3]);
    sum[4] = mul_add(odd, t4, sum[4]);
    sum[5] = mul_add(even, t4, sum[5]);
  }
#pragma GCC unroll 6
  for (size_t k = 0; k < 6; ++k) power[k] = sum_of(sum[k]);
  return hn::AllTrue(Tag<V>(), farthest < splat<V>(ScoredRow::kPowerSeriesLimit * ScoredRow::kPowerSeriesLimit));
}

template <class Real>
MeanAndSd probability_moments(const Real* products, Real row_scale, const DrawLanes<Real>& draws, const ScoredRow& row,
                              double spread) {
  using V = Bundle<Real>;
  row_scale *= static_cast<Real>(row.sign());
  if constexpr (sizeof(Real) == 4) {
    double power[6];
    const auto sum = draws.minus != nullptr ? sum_powers<true> : sum_powers<false>;
    if (3.5 * spread < ScoredRow::kPowerSeriesLimit && sum(products, row_scale, draws, power))
      return row.from_powers(power);
  }
  const ProbabilityTerms<Real> terms = row.terms<Real>();
  V first = splat<V>(0);
  V second = splat<V>(0);
  const auto change = [&](size_t s) HWY_ATTR {
    return load_bundle(products + s) * load_bundle(draws.scale + s) * splat<V>(row_scale);
  };
  if (sizeof(Real) == 4 && draws.minus != nullptr && terms.gap == 0) {
    constexpr size_t kRun = 512;  // in two loops, as a core overlaps their shorter chains better
    alignas(kVectorBytes) Real e[kRun];
    for (size_t run = 0; run < draws.count; run += kRun) {
      const size_t end = std::min(draws.count, run + kRun);
      for (size_t s = run; s < end; s += V::kCount) store(mirrored_exponential(change(s)), &e[s - run]);
      for (size_t s = run; s < end; s += V::kCount) {
        add_mirrored_changes(terms, load_bundle(&e[s - run]), load_bundle(draws.plus + s), load_bundle(draws.minus + s),
                             first, second);
      }
    }
  } else {
    for (size_t s = 0; s < draws.count; s += V::kCount) {
      add_probability_change(terms, change(s), load_bundle(draws.plus + s), first, second);
      if (draws.minus != nullptr)
        add_probability_change(terms, splat<V>(0) - change(s), load_bundle(draws.minus + s), first, second);
    }
  }
  return row.from_changes(sum_of(first), sum_of(second));
}

template <class Real>
void add_probabilities(const Real* products, Real row_scale, const Real* scale, double logit, double weight,
                       double* totals, size_t count) {
  using V = Bundle<Real>;
  // Float cannot tell how far a probability is from one, so it holds that of the less likely outcome.
  const double sign = logit > 0 ? -1 : 1;
  const double base = logit > 0 ? 1 : 0;
  Real lesser[kPanel];
  for (size_t s = 0; s < kPanel; s += V::kCount) {
    store(sigmoid(mul_add(load_bundle(products + s) * load_bundle(scale + s), splat<V>(sign * row_scale),
                          splat<V>(sign * logit))),
          lesser + s);
  }
  for (size_t s = 0; s < count; ++s) totals[s] += weight * (base + sign * lesser[s]);
}

template <class Real>
void add_quadratics(const Real* HWY_RESTRICT products, Real row_scale, const Real* HWY_RESTRICT scale,
                    const std::array<double, 3>& coefficients, double* HWY_RESTRICT totals, size_t count) {
  const auto [constant, slope, half_curvature] = coefficients;
  for (size_t s = 0; s < count; ++s) {
    const double t = products[s] * scale[s] * row_scale;
    totals[s] += constant + t * (slope + t * half_curvature);
  }
}

template <class Real>
void add_effect(const float* HWY_RESTRICT draws, Real multiplier, Real* HWY_RESTRICT products, size_t count) {
#pragma omp simd
  for (size_t s = 0; s < count; ++s) products[s] += multiplier * draws[s];
}
