// Leave-one-out for one row, in double: its importance ratios at all the draws, and the largest of them.
// Included by simd.cpp, once for each instruction set.

/// Turns changes of the row's logit into its likelihood at the centre over that at each draw.
inline void to_inverse_likelihoods(double* changes, size_t count, double logit, const Observation& row) {
  using V = Vector<double>;
  const double failures = row.trials - row.successes;
  const double central = scalar::log_likelihood(logit, row.successes, failures);
  const auto bounded_exp = [](V x) HWY_ATTR {
    return bounded_exponential(smaller(larger(x, splat<V>(-kLogRatioLimit)), splat<V>(kLogRatioLimit)));
  };
  if (row.trials == 1) {  // one over the likelihood is then one plus the odds against it
    const double against = failures - row.successes;
    const V likelihood = splat<V>(std::exp(central));
    for (size_t s = 0; s < count; s += kLanes<double>) {
      store(
          likelihood + bounded_exp(mul_add(load(changes + s), splat<V>(against), splat<V>(against * logit + central))),
          changes + s);
    }
    return;
  }
  for (size_t s = 0; s < count; s += kLanes<double>) {
    const V there = log_likelihood(splat<V>(logit) + load(changes + s), splat<V>(row.successes), splat<V>(failures));
    store(bounded_exp(splat<V>(central) - there), changes + s);
  }
}

/// A value that at least `wanted` of these reach, and few more. It is found among the peaks of interleaved groups.
inline double threshold_of_largest(const double* values, size_t count, size_t wanted, double* peaks) {
  using V = Vector<double>;
  const size_t groups = std::min(count, round_up(4 * wanted, kLanes<double>));
  std::copy_n(values, groups, peaks);
  for (size_t first = groups; first < count; first += groups) {
    for (size_t g = 0; g < std::min(groups, count - first); g += kLanes<double>) {
      store(larger(load(peaks + g), load(values + first + g)), peaks + g);
    }
  }
  // Positive doubles are in the order of their bits, so each bit is settled in turn.
  std::uint64_t bits = 0;
  size_t reaching = groups;
  for (std::uint64_t bit = std::uint64_t{1} << 62U; bit > 0 && reaching > wanted + wanted / 16; bit /= 2) {
    const V trial = splat<V>(std::bit_cast<double>(bits | bit));
    size_t found = 0;
    for (size_t g = 0; g < groups; g += kLanes<double>) found += hn::CountTrue(Tag<V>(), load(peaks + g) >= trial);
    if (found < wanted) continue;
    bits |= bit;
    reaching = found;
  }
  return std::bit_cast<double>(bits);
}

/// `scratch` has room for twice `count`.
inline LeftOut leave_row_out(double* changes, const double* weights, size_t count, size_t tail, double logit,
                             const Observation& row, double* scratch) {
  using V = Vector<double>;
  double* ratios = changes;
  to_inverse_likelihoods(ratios, count, logit, row);
  V predictive = splat<V>(0);
  for (size_t s = 0; s < count; s += kLanes<double>) {
    predictive = predictive + quotient(load(weights + s), load(ratios + s));
    if (row.weight >= 1) store(load(weights + s) * load(ratios + s), ratios + s);
  }
  if (row.weight < 1) {
    double* own_weights = scratch + count;
    for (size_t s = 0; s < count; ++s) {
      const TailEntry entry = TailEntry::of(weights[s], ratios[s], row.weight);
      ratios[s] = entry.ratio;
      own_weights[s] = entry.weight;
    }
    weights = own_weights;
  }

  const double threshold = threshold_of_largest(ratios, count, tail + 1, scratch);
  V ratio_sum = splat<V>(0);
  V weight_sum = splat<V>(0);
  for (size_t s = 0; s < count; s += kLanes<double>) {
    ratio_sum = add_if_less(load(ratios + s), splat<V>(threshold), load(ratios + s), ratio_sum);
    weight_sum = add_if_less(load(ratios + s), splat<V>(threshold), load(weights + s), weight_sum);
  }
  size_t length = 0;
  for (size_t s = 0; s < count; ++s) {  // with no branch to mispredict
    const double ratio = ratios[s];
    ratios[length] = ratio;
    scratch[length] = weights[s];
    length += static_cast<size_t>(ratio >= threshold);
  }

  std::vector<TailEntry> largest(std::max(length, tail + 1), {0, 0});
  for (size_t i = 0; i < length; ++i) largest[i] = {ratios[i], scratch[i]};
  std::ranges::sort(largest, std::greater(), &TailEntry::ratio);
  LeftOutSums sums{sum_of(predictive), sum_of(ratio_sum), sum_of(weight_sum)};
  for (size_t i = tail + 1; i < length; ++i) sums.add(largest[i]);
  return sums.finish(largest, tail, logit, row);
}
