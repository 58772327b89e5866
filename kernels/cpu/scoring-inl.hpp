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

/// A row's draws folded about zero: draw s puts weight low[s] at -size[s], and high[s] at size[s].
struct Folded {
  float* size;
  float* low;
  float* high;
  size_t count;

  /// Of sign * t.
  float weight_under(float sign, float limit) const {
    using V = Vector<float>;
    // Under a positive limit lie all of the near side, and what of the far side is not beyond it.
    const float* weights = (limit > 0) == (sign > 0) ? high : low;
    V beyond = splat<V>(0);
    for (size_t s = 0; s < count; s += kLanes<float>) {
      beyond = beyond + hn::IfThenElseZero(load(size + s) > splat<V>(std::fabs(limit)), load(weights + s));
    }
    return limit > 0 ? 1 - sum_of(beyond) : sum_of(beyond);
  }

  /// Copies the draws beyond a size, and pads them.
  void keep_beyond(float least, Folded& kept) const {
    using V = Vector<float>;
    size_t length = 0;
    for (size_t s = 0; s < count; s += kLanes<float>) {
      const auto beyond = load(size + s) > splat<V>(least);
      store(hn::Compress(load(size + s), beyond), kept.size + length);
      store(hn::Compress(load(low + s), beyond), kept.low + length);
      store(hn::Compress(load(high + s), beyond), kept.high + length);
      length += hn::CountTrue(Tag<V>(), beyond);
    }
    store(splat<V>(0), kept.size + length);
    kept.count = round_up(length, kLanes<float>);
  }
};

template <class Real>
void distribution(const Real* products, Real row_scale, const Real* scale, const DrawLanes<float>& draws, float share,
                  float limit, float* scratch, float* out) {
  using V = Vector<float>;
  const size_t room = draws.count + kPanel;
  const Folded all{scratch, scratch + room, scratch + 2 * room, draws.count};
  for (size_t s = 0; s < all.count; ++s) scratch[s] = static_cast<float>(products[s] * scale[s] * row_scale);
  V first = splat<V>(0);
  V second = splat<V>(0);
  for (size_t s = 0; s < all.count; s += kLanes<float>) {
    const V t = load(scratch + s);
    const V plus = load(draws.plus + s);
    const V minus = draws.minus != nullptr ? load(draws.minus + s) : splat<V>(0);
    first = mul_add(plus - minus, t, first);
    second = mul_add((plus + minus) * t, t, second);
    store(magnitude(t), all.size + s);
    store(if_negative(t, plus, minus), all.low + s);
    store(if_negative(t, minus, plus), all.high + s);
  }
  out[2] = std::clamp(all.weight_under(1, limit), 0.F, 1.F);
  if (share == 0) return;

  // Bisection needs only the tails. This guess, from the logistic quantile, holds them unless the draws are skewed.
  const float mean = sum_of(first);
  const float sd = std::sqrt(std::max(sum_of(second) - mean * mean, 0.F));
  const float least = std::max(sd * (0.5F * std::log((1 - share) / share) - 0.1F) - std::fabs(mean), 0.F);
  Folded tails{scratch + 3 * room, scratch + 4 * room, scratch + 5 * room, 0};
  all.keep_beyond(least, tails);
  for (const float sign : {1.F, -1.F}) {
    QuantileBracket bracket(sign * mean, sd, share);
    const bool holds = tails.weight_under(sign, -least) >= share;
    if (holds) bracket.high = -least;
    const Folded& searched = holds ? tails : all;
    *out++ = sign * bracket.solve([&](float value) { return searched.weight_under(sign, value); }, share);
  }
}
