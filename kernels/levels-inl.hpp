// The likelihood of grouped rows, with each level's effects integrated out by adaptive quadrature. V holds a value for
// each of some draws.
//
// Included after formulas-inl.hpp, where the vocabulary also has load_as, store, exponent_of and mantissa_of.

/// One level. The rows' sites give a Gaussian for its standardised effects, and the nodes are placed by that.
///
/// For plain rows in float, a row's likelihood is one over 1 + its odds against x the node's. So a pair of a row and a
/// node needs no special function, and the likelihoods multiply. That saturates at wild logits, as an audit then shows.
template <class V, size_t kEffects, bool kMultiplies, class Real>
class LevelIntegral {
  static constexpr size_t kFactorsInProduct = 8;
  static constexpr double kLargestLogOdds = 40;
  static constexpr size_t kRoom = kEffects == 0 ? 1 : kEffects;
  using Layout = GroupedLayout;

 public:
  LOGIS_METHOD LevelIntegral(const LevelJob<Real>& job, size_t level)
      : job_(job), layout_(job.layout), first_(job.starts[level]), rows_(job.starts[level + 1] - first_) {
    V shift[kRoom];
    double precision[kRoom * kRoom] = {};
    for (size_t i = 0; i != kEffects; ++i) shift[i] = splat<V>(0);
    for (size_t r = 0; r < rows_; ++r) {
      const double* row = cells(r);
      const V logit = logit_without_effects(r);
      store(kMultiplies ? odds(logit * splat<V>(is_success(r) ? -1 : 1)) : logit, job.scratch[r]);
      const double site = row[layout_.place(Layout::site_precision)];
      const V pull = mul_add(splat<V>(-site), logit, splat<V>(row[layout_.place(Layout::site_shift)]));
      const double* z = row + layout_.effect_multiplier(0);
      for (size_t i = 0; i != kEffects; ++i) {
        shift[i] = mul_add(splat<V>(z[i]), pull, shift[i]);
        for (size_t j = 0; j != kEffects; ++j) precision[i * kEffects + j] += site * z[i] * z[j];
      }
    }
    factorise(precision, shift);
  }

  /// Moves the nodes, which must be a lattice, to a random place in their cells.
  LOGIS_METHOD void jitter(const Lanes<const Real>& uniforms) {
    for (size_t i = 0; i != kEffects; ++i)
      centre_[i] = mul_add(load_as<V>(uniforms[i]) - splat<V>(0.5), splat<V>(job_.spacing), centre_[i]);
  }

  /// Returns the log of the integral, and leaves each node's share of it in the scratch.
  LOGIS_METHOD V integrate() const {
    V peak = splat<V>(-1e30);
    for (size_t k = 0; k < job_.node_count; ++k) {
      V standard[kRoom];
      V effects[kRoom];
      place_node(k, standard, effects);
      V sum = splat<V>(job_.nodes[k * (kEffects + 1) + kEffects]);
      for (size_t i = 0; i != kEffects; ++i) sum = mul_add(standard[i] * standard[i], splat<V>(-0.5), sum);
      if constexpr (kMultiplies) {
        store(multiply_rows(effects[0], sum), divisor(k));
      } else {
        for (size_t r = 0; r < rows_; ++r)
          sum = sum + log_likelihood(logit(r, effects), field(r, Layout::successes), field(r, Layout::failures));
      }
      if constexpr (kEffects == 0) {
        store(splat<V>(1), share(k));
        return sum;
      }
      store(sum, share(k));
      peak = larger(peak, sum);
    }
    V total = splat<V>(0);
    for (size_t k = 0; k < job_.node_count; ++k) {
      V term = exponential(load_as<V>(share(k)) - peak);
      if constexpr (kMultiplies) term = quotient(term, load_as<V>(divisor(k)));
      store(term, share(k));
      total = total + term;
    }
    const V inverse = quotient(splat<V>(1), total);
    for (size_t k = 0; k < job_.node_count; ++k) store(load_as<V>(share(k)) * inverse, share(k));
    for (size_t i = 0; i != kEffects; ++i) total = total * root_[triangle(i) + i];
    return peak + logarithm(total);
  }

  /// The gradient of the log integral is the nodes' average of the gradient under it.
  LOGIS_METHOD void add_gradient() const {
    for (size_t r = 0; r < rows_; ++r) store(splat<V>(0), slope(r));
    for (size_t k = 0; k < job_.node_count; ++k) {
      V standard[kRoom];
      V effects[kRoom];
      V effect_slope[kRoom];
      place_node(k, standard, effects);
      for (size_t i = 0; i != kEffects; ++i) effect_slope[i] = splat<V>(0);
      const V weight = load_as<V>(share(k));
      V against[2];
      if constexpr (kMultiplies) node_odds(effects[0], against);
      for (size_t r = 0; r < rows_; ++r) {
        V own;
        if constexpr (kMultiplies) {
          const V miss = load_as<V>(job_.scratch[r]) * against[is_success(r)];
          own = quotient(miss, miss + splat<V>(1)) * splat<V>(is_success(r) ? 1 : -1);
        } else {
          V curvature;
          log_likelihood(logit(r, effects), field(r, Layout::successes), field(r, Layout::failures), own, curvature);
        }
        own = own * weight;
        store(load_as<V>(slope(r)) + own, slope(r));
        for (size_t i = 0; i != kEffects; ++i)
          effect_slope[i] = mul_add(splat<V>(cells(r)[layout_.effect_multiplier(i)]), own, effect_slope[i]);
      }
      for (size_t i = 0; i != kEffects; ++i) {
        for (size_t j = 0; j <= i; ++j)
          add_to_gradient(layout_.parameters + triangle(i) + j, effect_slope[i], standard[j]);
      }
    }
    for (size_t r = 0; r < rows_; ++r) {
      const double* row = cells(r);
      const V own = load_as<V>(slope(r));
      for (size_t j = 0; j < layout_.features; ++j) add_to_gradient(j, splat<V>(row[j]), own);
      for (size_t k = 0; k < layout_.slots; ++k)
        add_to_gradient(slot(r, k), splat<V>(row[layout_.slot_multiplier(k)]), own);
    }
  }

  /// Picks a node by its share.
  LOGIS_METHOD void pick(V uniform, const Lanes<Real>& out) const {
    V chosen[kRoom];
    V standard[kRoom];
    V effects[kRoom];
    place_node(0, standard, chosen);
    for (size_t k = 1; k < job_.node_count; ++k) {
      uniform = uniform - load_as<V>(share(k - 1));
      place_node(k, standard, effects);
      for (size_t i = 0; i != kEffects; ++i) chosen[i] = if_negative(uniform, chosen[i], effects[i]);
    }
    for (size_t i = 0; i != kEffects; ++i) store(chosen[i], out[i]);
  }

 private:
  LOGIS_METHOD const double* cells(size_t r) const { return job_.cells + (first_ + r) * layout_.cells(); }
  LOGIS_METHOD V field(size_t r, Layout::Field which) const { return splat<V>(cells(r)[layout_.place(which)]); }
  LOGIS_METHOD size_t slot(size_t r, size_t k) const {
    return static_cast<size_t>(job_.slots[(first_ + r) * layout_.slots + k]);
  }
  LOGIS_METHOD V loading(size_t i, size_t j) const {
    return load_as<V>(job_.point[layout_.parameters + triangle(i) + j]);
  }
  LOGIS_METHOD Real* slope(size_t r) const { return job_.scratch[rows_ + r]; }
  LOGIS_METHOD Real* share(size_t k) const { return job_.scratch[2 * rows_ + k]; }
  LOGIS_METHOD Real* divisor(size_t k) const { return share(job_.node_count + k); }
  LOGIS_METHOD bool is_success(size_t r) const { return cells(r)[layout_.place(Layout::successes)] > 0; }

  LOGIS_METHOD static V odds(V log_odds) {
    return bounded_exponential(smaller(larger(log_odds, splat<V>(-kLargestLogOdds)), splat<V>(kLargestLogOdds)));
  }

  /// Against a failure, and against a success.
  LOGIS_METHOD void node_odds(V effect, V* against) const {
    against[0] = odds(effect * splat<V>(cells(0)[layout_.effect_multiplier(0)]));
    against[1] = quotient(splat<V>(1), against[0]);
  }

  /// The rows' likelihood is exp(what this adds to `log_part`) over the result, which is from one to two.
  LOGIS_METHOD V multiply_rows(V effect, V& log_part) const {
    V against[2];
    node_odds(effect, against);
    V product = splat<V>(1);
    V exponent = splat<V>(0);
    for (size_t first = 0; first < rows_; first += kFactorsInProduct) {
      for (size_t r = first; r < lesser(first + kFactorsInProduct, rows_); ++r)
        product = product * mul_add(load_as<V>(job_.scratch[r]), against[is_success(r)], splat<V>(1));
      exponent = exponent + exponent_of(product);
      product = mantissa_of(product);
    }
    log_part = mul_add(exponent, splat<V>(-0.6931471805599453), log_part);
    return product;
  }

  LOGIS_METHOD void add_to_gradient(size_t j, V a, V b) const {
    store(mul_add(a, b, load_as<V>(job_.gradient[j])), job_.gradient[j]);
  }

  LOGIS_METHOD V logit_without_effects(size_t r) const {
    const double* row = cells(r);
    V sum = field(r, Layout::offset);
    for (size_t j = 0; j < layout_.features; ++j) sum = mul_add(splat<V>(row[j]), load_as<V>(job_.point[j]), sum);
    for (size_t k = 0; k < layout_.slots; ++k)
      sum = mul_add(splat<V>(row[layout_.slot_multiplier(k)]), load_as<V>(job_.point[slot(r, k)]), sum);
    return sum;
  }

  LOGIS_METHOD V logit(size_t r, const V* effects) const {
    V sum = load_as<V>(job_.scratch[r]);
    for (size_t i = 0; i != kEffects; ++i)
      sum = mul_add(splat<V>(cells(r)[layout_.effect_multiplier(i)]), effects[i], sum);
    return sum;
  }

  /// Cholesky's factor of 1 + loading' precision loading, and the shift through its inverse.
  LOGIS_METHOD void factorise(const double* precision, const V* shift) {
    for (size_t i = 0; i != kEffects; ++i) {
      V pulled = splat<V>(0);
      for (size_t m = i; m != kEffects; ++m) pulled = mul_add(loading(m, i), shift[m], pulled);
      for (size_t j = 0; j <= i; ++j) {
        V cell = splat<V>(i == j ? 1 : 0);
        for (size_t m = i; m != kEffects; ++m) {
          for (size_t n = j; n != kEffects; ++n)
            cell = mul_add(loading(m, i) * splat<V>(precision[m * kEffects + n]), loading(n, j), cell);
        }
        for (size_t m = 0; m != j; ++m) cell = cell - root_[triangle(i) + m] * root_[triangle(j) + m];
        root_[triangle(i) + j] =
            i == j ? quotient(splat<V>(1), square_root(larger(cell, splat<V>(1)))) : cell * root_[triangle(j) + j];
        if (j < i) pulled = pulled - root_[triangle(i) + j] * centre_[j];
      }
      centre_[i] = pulled * root_[triangle(i) + i];
    }
  }

  LOGIS_METHOD void place_node(size_t k, V* standard, V* effects) const {
    for (size_t i = kEffects; i-- != 0;) {
      V sum = centre_[i] + splat<V>(job_.nodes[k * (kEffects + 1) + i]);
      for (size_t m = i + 1; m != kEffects; ++m) sum = sum - root_[triangle(m) + i] * standard[m];
      standard[i] = sum * root_[triangle(i) + i];
    }
    for (size_t i = 0; i != kEffects; ++i) {
      effects[i] = loading(i, 0) * standard[0];
      for (size_t j = 1; j <= i; ++j) effects[i] = mul_add(loading(i, j), standard[j], effects[i]);
    }
  }

  const LevelJob<Real>& job_;
  const GroupedLayout layout_;
  size_t first_;
  size_t rows_;
  V root_[triangle(kRoom)];  ///< With the inverses of its diagonal.
  V centre_[kRoom];
};

template <class V, size_t kEffects, bool kMultiplies = false, class Real>
LOGIS_FORMULA void sum_levels_of(const LevelJob<Real>& job) {
  V sum = splat<V>(0);
  V lost = splat<V>(0);
  for (size_t level = job.first_level; level < job.end_level; ++level) {
    LevelIntegral<V, kEffects, kMultiplies, Real> integral(job, level);
    const size_t place = level - job.first_level;
    const bool draws = job.effects.first != nullptr;
    if (draws) integral.jitter({job.uniforms[place * (kEffects + 1)], job.uniforms.stride});
    const V term = integral.integrate() + lost;  // Kahan's sum
    const V next = sum + term;
    lost = term - (next - sum);
    sum = next;
    if (job.gradient.first != nullptr) integral.add_gradient();
    if (draws) {
      integral.pick(load_as<V>(job.uniforms[place * (kEffects + 1) + kEffects]),
                    {job.effects[place * kEffects], job.effects.stride});
    }
  }
  store(sum, job.value[0]);
  store(lost, job.value[1]);
}

template <class V, class Real>
LOGIS_METHOD void sum_levels(const LevelJob<Real>& job) {
  static_assert(kMostIntegratedEffects == 4);
  if constexpr (sizeof(Real) == 4) {
    if (job.layout.is_plain) return sum_levels_of<V, 1, true>(job);
  }
  switch (job.layout.effects) {
    case 0: return sum_levels_of<V, 0>(job);
    case 1: return sum_levels_of<V, 1>(job);
    case 2: return sum_levels_of<V, 2>(job);
    case 3: return sum_levels_of<V, 3>(job);
    default: return sum_levels_of<V, 4>(job);
  }
}
