#include "host/design/centring.hpp"

#include <algorithm>
#include <stdexcept>

namespace logis::host {
namespace {

constexpr int kDeepestExpansion = 200;
constexpr size_t kMostSubsetFactors = 16;  // more would pass the limit on coefficients

/// One column from each of some bases: a category's level, with 0 for its reference, or else a column's index.
using Monomial = std::map<size_t, size_t>;

/// Writes monomials as sums of the model's plain columns.
class Expander {
 public:
  explicit Expander(const Encoding& encoding) : encoding_(encoding), firsts_{encoding.intercept ? 1U : 0U} {
    for (const Term& term : encoding.terms)
      firsts_.push_back(firsts_.back() + static_cast<size_t>(encoding.width(term)));
    for (size_t t = 0; t < encoding.terms.size(); ++t) {
      // All of a category's levels add up to one, so a term also holds what it would be without such categories.
      std::vector<std::vector<size_t>> held(1);
      for (const Factor& factor : encoding.terms[t]) {
        const size_t count = held.size();
        for (size_t k = 0; k < count && factor.all_levels && count < size_t{1} << kMostSubsetFactors; ++k)
          held.push_back(held[k]);
        for (size_t k = 0; k < count; ++k)
          held[k].insert(std::ranges::upper_bound(held[k], factor.basis), factor.basis);
      }
      for (const std::vector<size_t>& bases : held) holders_.try_emplace(bases, t);
    }
  }

  /// Appends the lower terms of term t's centred columns, or returns false.
  bool expand_term(size_t t, std::vector<LowerTerm>& out) const {
    const Term& term = encoding_.terms[t];
    std::vector<const Factor*> centred;
    for (const Factor& factor : term) {
      if (factor.centre != 0) centred.push_back(&factor);
    }
    if (centred.size() > kMostSubsetFactors) return false;
    for (size_t column = firsts_[t]; column < firsts_[t + 1] && !centred.empty(); ++column) {
      Monomial whole;
      size_t rest = column - firsts_[t];
      for (const Factor& factor : term) {
        whole[factor.basis] = rest % width(factor) + skipped(factor);
        rest /= width(factor);
      }
      for (size_t subset = 1; subset < size_t{1} << centred.size(); ++subset) {
        Monomial lower = whole;
        double weight = 1;
        for (size_t k = 0; k < centred.size(); ++k) {
          if ((subset >> k & 1U) == 0) continue;
          lower.erase(centred[k]->basis);
          weight *= -centred[k]->centre;
        }
        if (!expand(lower, {0, column, weight}, 0, out)) return false;
      }
    }
    return true;
  }

 private:
  size_t width(const Factor& factor) const { return static_cast<size_t>(encoding_.width(factor)); }
  size_t skipped(const Factor& factor) const {
    return !factor.all_levels && encoding_.level_count(encoding_.bases[factor.basis]) > 0 ? 1 : 0;
  }

  // NOLINTBEGIN(misc-no-recursion): its depth is bounded
  bool expand(const Monomial& monomial, LowerTerm entry, int depth, std::vector<LowerTerm>& out) const {
    if (monomial.empty() && encoding_.intercept) {
      out.push_back(entry);
      return true;
    }
    std::vector<size_t> bases;
    for (const auto& [basis, column] : monomial) bases.push_back(basis);
    const auto holder = holders_.find(bases);
    return holder != holders_.end() && depth < kDeepestExpansion &&
           expand_in(holder->second, monomial, entry, depth + 1, out);
  }

  bool expand_in(size_t t, Monomial monomial, LowerTerm entry, int depth, std::vector<LowerTerm>& out) const {
    size_t column = firsts_[t];
    size_t stride = 1;
    for (const Factor& factor : encoding_.terms[t]) {
      const auto own = monomial.find(factor.basis);
      if (own != monomial.end() && own->second >= skipped(factor)) {
        column += stride * (own->second - skipped(factor));
        stride *= width(factor);
        continue;
      }
      // No level is the sum of them all, and the reference level is no level less the others.
      if (own != monomial.end()) {
        monomial.erase(own);
        if (!expand(monomial, entry, depth, out)) return false;
        entry.weight = -entry.weight;
      }
      for (size_t level = 0; level < width(factor); ++level) {
        monomial[factor.basis] = level + skipped(factor);
        if (!expand_in(t, monomial, entry, depth, out)) return false;
      }
      return true;
    }
    out.push_back({column, entry.product, entry.weight});
    return true;
  }
  // NOLINTEND(misc-no-recursion)

  const Encoding& encoding_;
  std::vector<size_t> firsts_;  ///< Each term's first coefficient.
  std::map<std::vector<size_t>, size_t> holders_;
};

}  // namespace

void centre_products(Encoding& encoding, const std::function<double(const Basis&)>& mean_of) {
  const Expander expander(encoding);
  std::map<size_t, double> means;
  for (size_t t = 0; t < encoding.terms.size(); ++t) {
    for (Factor& factor : encoding.terms[t]) {
      const Basis& basis = encoding.bases[factor.basis];
      if (encoding.terms[t].size() == 1 || basis.kind != BasisKind::plain || encoding.level_count(basis) > 0) continue;
      if (!means.contains(factor.basis)) means[factor.basis] = mean_of(basis);
      factor.centre = 1;  // a mean that happens to be zero must not decide what else is centred
      std::vector<LowerTerm> unused;
      if (!expander.expand_term(t, unused)) factor.centre = 0;
    }
    for (Factor& factor : encoding.terms[t]) factor.centre = factor.centre == 0 ? 0 : means[factor.basis];
  }
}

std::vector<LowerTerm> lower_terms(const Encoding& encoding) {
  std::vector<LowerTerm> all;
  if (std::ranges::all_of(encoding.terms, [](const Term& term) { return term.size() == 1; })) return all;
  const Expander expander(encoding);
  for (size_t t = 0; t < encoding.terms.size(); ++t) {
    if (!expander.expand_term(t, all)) throw std::out_of_range("a centred product lacks a lower term");
  }
  std::ranges::stable_sort(all, {}, &LowerTerm::lower);
  return all;
}

}  // namespace logis::host
