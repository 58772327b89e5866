// Loops over all the draws of one row: its probability's moments and quantiles, and its leave-one-out ratios.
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
  return hn::AllTrue(Tag<V>(), farthest < splat<V>(ScoredRow::kPowerReach * ScoredRow::kPowerReach));
}

template <class Real>
MeanAndSd probability_moments(const Real* products, Real row_scale, const DrawLanes<Real>& draws, const ScoredRow& row,
                              double spread) {
  using V = Vector<Real>;
  row_scale *= static_cast<Real>(row.sign());
  if constexpr (sizeof(Real) == 4) {
    double power[6];
    const auto sum = draws.minus != nullptr ? sum_powers<true> : sum_powers<false>;
    if (3.5 * spread < ScoredRow::kPowerReach && sum(products, row_scale, draws, power)) return row.from_powers(power);
  }
  const ProbabilityTerms<Real> terms = row.terms<Real>();
  V first = splat<V>(0);
  V second = splat<V>(0);
  for (const Real* weights : {draws.plus, draws.minus}) {
    if (weights == nullptr) break;
#pragma GCC unroll 2
    for (size_t s = 0; s < draws.count; s += kLanes<Real>) {
      const V t = load(products + s) * load(draws.scale + s) * splat<V>(row_scale);
      add_probability_change(terms, t, load(weights + s), first, second);
    }
    row_scale = -row_scale;
  }
  return row.from_changes(sum_of(first), sum_of(second));
}

template <class Real>
void add_probabilities(const Real* products, Real row_scale, const Real* scale, double logit, double weight,
                       double* totals, size_t count) {
  using V = Vector<Real>;
  Real probability[kPanel];
  for (size_t s = 0; s < kPanel; s += kLanes<Real>) {
    store(sigmoid(mul_add(load(products + s) * load(scale + s), splat<V>(row_scale), splat<V>(logit))),
          probability + s);
  }
  for (size_t s = 0; s < count; ++s) totals[s] += weight * probability[s];
}

inline void surprises(double* changes, size_t padded_count, double logit, const Observation& row, double central) {
  using V = Vector<double>;
  const V limit = splat<V>(kLogRatioLimit);
  for (size_t s = 0; s < padded_count; s += kLanes<double>) {
    const V fall = splat<V>(central) - log_likelihood(splat<V>(logit) + load(changes + s), splat<V>(row.successes),
                                                      splat<V>(row.trials - row.successes));
    store(exponential(smaller(larger(fall, hn::Neg(limit)), limit)), changes + s);
  }
}

inline float weight_under(const float* values, const float* weights, size_t padded_count, float limit) {
  using V = Vector<float>;
  V sum = splat<V>(0);
  for (size_t s = 0; s < padded_count; s += kLanes<float>) {
    sum = sum + hn::IfThenElseZero(load(values + s) < splat<V>(limit), load(weights + s));
  }
  return sum_of(sum);
}

/// Copies the draws with sign * value under a limit, and pads them. Returns their padded count.
inline size_t keep_under(const float* values, const float* weights, size_t padded_count, float sign, float limit,
                         float* kept_values, float* kept_weights) {
  using V = Vector<float>;
  size_t kept = 0;
  for (size_t s = 0; s < padded_count; s += kLanes<float>) {
    const V value = load(values + s) * splat<V>(sign);
    const auto under = value < splat<V>(limit);
    store(hn::Compress(value, under), kept_values + kept);
    store(hn::Compress(load(weights + s), under), kept_weights + kept);
    kept += hn::CountTrue(Tag<V>(), under);
  }
  std::fill_n(kept_values + kept, kLanes<float>, 0.F);
  std::fill_n(kept_weights + kept, kLanes<float>, 0.F);
  return round_up(kept, kLanes<float>);
}

inline void central_interval(const float* values, const float* weights, size_t padded_count, float share,
                             float* scratch, float* bounds) {
  using V = Vector<float>;
  V first = splat<V>(0);
  V second = splat<V>(0);
  for (size_t s = 0; s < padded_count; s += kLanes<float>) {
    const V weighted = load(values + s) * load(weights + s);
    first = first + weighted;
    second = mul_add(weighted, load(values + s), second);
  }
  const float mean = sum_of(first);
  const float sd = std::sqrt(std::max(sum_of(second) - mean * mean, 0.F));

  // Bisection needs only the tail. This guess, from the logistic quantile, holds it unless the draws are very skewed.
  const float guess = sd * (0.45F * std::log(share / (1 - share)) + 0.1F);
  float* kept_values = scratch;
  float* kept_weights = scratch + padded_count + kPanel;
  for (const float sign : {1.F, -1.F}) {
    QuantileBracket bracket(sign * mean, sd, share);
    const float limit = sign * mean + guess;
    size_t kept = keep_under(values, weights, padded_count, sign, limit, kept_values, kept_weights);
    if (weight_under(kept_values, kept_weights, kept, limit) >= share) {
      bracket.high = limit;
    } else {
      kept = keep_under(values, weights, padded_count, sign, bracket.high, kept_values, kept_weights);
    }
    const auto weight_up_to = [&](float value) { return weight_under(kept_values, kept_weights, kept, value); };
    *bounds++ = sign * bracket.solve(weight_up_to, share);
  }
}
