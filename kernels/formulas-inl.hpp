// The formulas that run once for each pair of a draw and a row, for a scalar or a SIMD vector V.
//
// Included inside a namespace that supplies the vocabulary: splat, mul_add, magnitude, smaller, larger, if_negative,
// quotient, square_root, logarithm, sine, cosine, exponential (which saturates), bounded_exponential (which need not)
// and log_one_plus (on [0, 1]). That is scalar.hpp for the host and the GPU, and cpu/simd.cpp for each instruction set.

template <class V>
LOGIS_FORMULA V softplus(V x) {
  const V zero = splat<V>(0);
  return larger(x, zero) + log_one_plus(exponential(zero - magnitude(x)));
}

template <class V>
LOGIS_FORMULA V sigmoid(V x) {
  const V one = splat<V>(1);
  return quotient(one, one + exponential(splat<V>(0) - x));
}

/// A row's log-likelihood, its slope in the logit and minus its second derivative.
template <class V>
LOGIS_FORMULA V log_likelihood(V logit, V successes, V failures, V& slope, V& curvature) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const V e = exponential(zero - magnitude(logit));
  const V major = quotient(one, one + e);
  const V minor = e * major;
  const V trials = successes + failures;
  slope = successes * if_negative(logit, major, minor) - failures * if_negative(logit, minor, major);
  curvature = trials * major * minor;
  return successes * smaller(logit, zero) - failures * larger(logit, zero) - trials * log_one_plus(e);
}

template <class V>
LOGIS_FORMULA V log_likelihood(V logit, V successes, V failures) {
  V slope;
  V curvature;
  return log_likelihood(logit, successes, failures, slope, curvature);
}

/// The remainder of a row is trials * softplus(z + t) less its terms up to order two. This adds its odd and even
/// parts for |t| <= kSeriesLimit.
template <class V, class Real>
LOGIS_FORMULA void add_series_remainder(const SeriesTerms<Real>& row, V t, V& odd, V& even) {
  const V t2 = t * t;
  odd = mul_add(t2 * t, mul_add(splat<V>(row.c5), t2, splat<V>(row.c3)), odd);
  even = mul_add(t2 * t2, mul_add(splat<V>(row.c6), t2, splat<V>(row.c4)), even);
}

/// Adds the whole remainder at any t, and at -t. They are apart, since a wild row can make just one of them huge.
template <class V, class Real>
LOGIS_FORMULA void add_safe_remainders(const SoftplusTerms<Real>& row, V t, V& ahead, V& behind) {
  const V even = mul_add(splat<V>(row.half_variance) * t, t, splat<V>(row.softplus));
  const V odd = splat<V>(row.p) * t;
  ahead = mul_add(splat<V>(row.trials), softplus(splat<V>(row.logit) + t) - (even + odd), ahead);
  behind = mul_add(splat<V>(row.trials), softplus(splat<V>(row.logit) - t) - (even - odd), behind);
}

/// How much a row's slope falls when its logit moves by t.
template <class V, class Real>
LOGIS_FORMULA V slope_change(const SoftplusTerms<Real>& row, V t) {
  return splat<V>(row.trials) * (sigmoid(splat<V>(row.logit) + t) - splat<V>(row.p));
}

/// Adds the weighted change of a row's probability, and of its square, in the row's units.
template <class V, class Real>
LOGIS_FORMULA void add_probability_change(const ProbabilityTerms<Real>& row, V t, V weight, V& first, V& second) {
  const V scaled_probability = quotient(splat<V>(1), splat<V>(row.unit) + exponential(splat<V>(row.gap) - t));
  const V change = scaled_probability - splat<V>(row.central);
  const V weighted = weight * change;
  first = first + weighted;
  second = mul_add(weighted, change, second);
}

template <class V>
LOGIS_FORMULA V mirrored_exponential(V t) {
  return bounded_exponential(smaller(larger(t, splat<V>(-kMirroredLimit)), splat<V>(kMirroredLimit)));
}

/// Adds both at t and at -t, from e = mirrored_exponential(t) and one quotient. Only in float, for a row with no gap.
template <class V, class Real>
LOGIS_FORMULA void add_mirrored_changes(const ProbabilityTerms<Real>& row, V e, V plus, V minus, V& first, V& second) {
  const V ahead = mul_add(splat<V>(row.unit), e, splat<V>(1));
  const V behind = splat<V>(row.unit) + e;
  const V shared = quotient(mul_add(splat<V>(row.central), e, splat<V>(-row.central)), ahead * behind);
  const V increase = shared * behind;
  const V decrease = shared * ahead;
  const V weighted_increase = plus * increase;
  const V weighted_decrease = minus * decrease;
  first = first + (weighted_increase - weighted_decrease);
  second = mul_add(weighted_increase, increase, mul_add(weighted_decrease, decrease, second));
}

/// Box-Muller. `radial` is a random 31-bit integer and `angular` a signed 32-bit one, both converted to float.
template <class V>
LOGIS_FORMULA void normal_pair(V radial, V angular, V& first, V& second) {
  const V uniform = mul_add(radial, splat<V>(0x1p-31), splat<V>(0x1p-32));
  const V radius = square_root(larger(splat<V>(-2) * logarithm(uniform), splat<V>(0)));
  const V angle = angular * splat<V>(3.14159265358979 * 0x1p-31);
  first = radius * cosine(angle);
  second = radius * sine(angle);
}
