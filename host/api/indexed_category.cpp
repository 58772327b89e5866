#include "host/api/indexed_category.hpp"

#include "host/posterior/coefficients.hpp"
#include "logis/devices.hpp"

namespace logis::host {
namespace {

constexpr double kLeastIndexedLevels = 400;  // fewer are as fast as dummy columns

// The model's prior is on the logit at the mean of the levels, which the stand-in cannot see until they are drawn. It
// takes this wide one at the reference level instead, and its draws are then reweighted.
constexpr double kStandInWidthOverScales = 3;

template <class Values>
Values with_inserted(const Values& outer, Index first, const Values& inner) {
  Values all(outer.rows(), outer.cols() + inner.cols());
  all << outer.leftCols(first), inner, outer.rightCols(outer.cols() - first);
  return all;
}

Vector with_inserted(const Vector& outer, Index first, const Vector& inner) {
  return with_inserted<Matrix>(outer.transpose(), first, inner.transpose()).transpose();
}

Eigen::ArrayXd log_normal_density(const Vector& values, double sd) {
  return -(values.array() / sd).square() / 2 - std::log(sd);
}

}  // namespace

std::optional<IndexedCategory> IndexedCategory::find(const Encoding& encoding, const FitOptions& options) {
  const PriorOptions& prior = options.prior;
  if (options.method != Method::automatic || options.loo || prior.family != PriorFamily::normal ||
      prior.scaling != PriorScaling::automatic || !prior.coefficients.empty() || !encoding.intercept ||
      !learnt_scales(encoding, {prior.learn_scale}).empty())
    return {};
  std::vector<size_t> uses(encoding.bases.size());
  for (const Term& term : encoding.terms) {
    for (const Factor& factor : term) ++uses[factor.basis];
  }
  const auto indexable_width = [&](const Term& term) {
    const bool is_alone = term.size() == 1 && uses[term[0].basis] == 1 && !term[0].all_levels;
    return is_alone && encoding.bases[term[0].basis].kind == BasisKind::levels ? encoding.width(term) : 0;
  };
  const auto widest = std::ranges::max_element(encoding.terms, {}, indexable_width);
  if (widest == encoding.terms.end() ||
      indexable_width(*widest) < std::max(kLeastIndexedLevels, encoding.coefficient_count() / 2))
    return {};
  return IndexedCategory(encoding, options, static_cast<size_t>(widest - encoding.terms.begin()));
}

Encoding IndexedCategory::stand_in() const {
  Encoding own = encoding_;
  const Variable& category = encoding_.variables[variable()];
  own.terms.erase(own.terms.begin() + to_index(term_));
  own.groupings.push_back(
      {.columns = {category.column}, .parts = {{}}, .levels = category.levels, .category = variable()});
  return own;
}

FitOptions IndexedCategory::options_for_stand_in() const {
  FitOptions own = options_;
  own.prior.intercept_scale = kStandInWidthOverScales * std::hypot(own.prior.intercept_scale, own.prior.scale);
  return own;
}

ModelState IndexedCategory::restore(const ModelState& fitted) const {
  const Index first = to_index(encoding_.first_coefficient(term_));
  const Index count = fitted.multilevel->centre.size() - 1;  // the reference level has no coefficient
  const Vector shares = to_vector(encoding_.variables[variable()].shares).tail(count);
  const Vector centre = fitted.multilevel->centre.tail(count);
  const Batch deviations = fitted.multilevel->deviations.rightCols(count);
  const Vector ones = Vector::Ones(count);
  ModelState state{.encoding = encoding_,
                   .scaling = {{to_std(span_of(with_inserted(to_vector(fitted.scaling.centre), first, shares))),
                                to_std(span_of(with_inserted(to_vector(fitted.scaling.scale), first, ones)))},
                               true,
                               lower_terms(encoding_)},
                   .prior = {{},
                             Vector::Zero(fitted.prior.size() + count),
                             with_inserted(fitted.prior.scale, first, Vector(options_.prior.scale * ones))},
                   .sample = {with_inserted(fitted.sample.centre, first, centre),
                              with_inserted(fitted.sample.deviations, first, deviations), fitted.sample.weights,
                              fitted.sample.ancestors},
                   .fingerprint = fitted.fingerprint,
                   .column_means = to_std(span_of(with_inserted(to_vector(fitted.column_means), first, shares))),
                   .summary = fitted.summary};
  Sample& sample = state.sample;
  const auto intercepts = [&] { return sample.mirror(sample.deviations.col(0).cast<double>(), sample.centre[0]); };
  Eigen::ArrayXd log_ratios = -log_normal_density(intercepts(), state.prior.scale[0]);
  state.prior.scale[0] = options_.prior.intercept_scale;
  sample.centre[0] += shares.dot(centre);
  sample.deviations.col(0) += deviations * shares.cast<float>();
  log_ratios += log_normal_density(intercepts(), state.prior.scale[0]);
  sample.weights.array() *= (log_ratios - log_ratios.maxCoeff()).exp();

  Summary& summary = state.summary;
  summary.log_evidence += log_ratios.maxCoeff() + std::log(sample.weights.sum());
  sample.weights /= sample.weights.sum();
  summary.groupings.clear();
  summary.draws = to_size(sample.count());
  summary.coefficients =
      summarise_coefficients(state, encoding_.coefficient_names(), thread_count(options_.compute.threads));
  return state;
}

}  // namespace logis::host
