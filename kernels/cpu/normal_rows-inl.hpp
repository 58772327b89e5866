// Loops over a block of rows whose logits are as good as normal, each with a mean and a variance. Every result is an
// expansion to the second order in the variance.
// Included by simd.cpp, once for each instruction set.

/// The sigmoid at minus the size of a logit, so that it keeps its relative accuracy, and its first four derivatives.
struct SigmoidDerivatives {
  using V = Vector<double>;

  HWY_ATTR explicit SigmoidDerivatives(V logit) {
    const V one = splat<V>(1);
    const V e = exponential(splat<V>(0) - magnitude(logit));
    const V larger_probability = one / (one + e);
    value = e * larger_probability;
    first = value * larger_probability;
    second = larger_probability - value;
    third = mul_add(splat<V>(-6), first, one);
    fourth = second * mul_add(splat<V>(-12), first, one);
  }

  /// How far the mean lies above `value`.
  HWY_ATTR V rise(V variance) const {
    return first * variance * mul_add(fourth * splat<V>(0.125), variance, second * splat<V>(0.5));
  }

  V value, first;
  V second, third, fourth;  ///< Over the first.
};

inline void normal_probabilities(const double* logits, const double* variances, size_t padded_count, double* means,
                                 double* sds) {
  using V = Vector<double>;
  for (size_t r = 0; r < padded_count; r += kLanes<double>) {
    const V logit = load(logits + r);
    const V v = load(variances + r);
    const SigmoidDerivatives at(logit);
    const V mean = at.value + at.rise(v);
    store(if_negative(logit, mean, splat<V>(1) - mean), means + r);
    const V curving = mul_add(at.second * splat<V>(0.5), at.second, at.third);
    store(at.first * square_root(mul_add(curving * v, v, v)), sds + r);
  }
}

inline void normal_quadratics(const double* logits, const double* variances, size_t padded_count, double* means,
                              double* slopes, double* curvatures) {
  using V = Vector<double>;
  for (size_t r = 0; r < padded_count; r += kLanes<double>) {
    const V logit = load(logits + r);
    const V v = load(variances + r);
    const SigmoidDerivatives at(logit);
    const V half = v * splat<V>(0.5);
    const V mean = at.value + at.rise(v);
    const V curvature = at.first * mul_add(at.fourth, half, at.second);
    store(if_negative(logit, mean, splat<V>(1) - mean), means + r);
    store(at.first * mul_add(at.third, half, splat<V>(1)), slopes + r);
    store(if_negative(logit, curvature, splat<V>(0) - curvature), curvatures + r);
  }
}

inline void remainder_variances(const double* logits, const double* variances, size_t padded_count, double* odd,
                                double* even) {
  using V = Vector<double>;
  for (size_t r = 0; r < padded_count; r += kLanes<double>) {
    const V v = load(variances + r);
    const SigmoidDerivatives at(load(logits + r));
    const V shared = at.first * at.first * v * v * v;
    store(shared * at.second * at.second * splat<V>(15.0 / 36), odd + r);
    store(shared * v * splat<V>(105.0 / 576), even + r);
  }
}
