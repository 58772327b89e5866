#include "logis/compare.hpp"

#include <algorithm>

#include "host/base/messages.hpp"
#include "host/posterior/loo.hpp"
#include "host/posterior/model_state.hpp"

namespace logis {
namespace {

constexpr double kOrderRounding = 1e-9;

/// Rows with equal outcomes may still have changed places, which shows in a column that both models have.
bool has_other_order(const ModelState& a, const ModelState& b) {
  if (!a.summary.loo || !b.summary.loo || a.summary.loo->order_sums.empty() || b.summary.loo->order_sums.empty())
    return false;
  const auto is_near = [](double x, double y, double scale) { return std::fabs(x - y) <= kOrderRounding * scale; };
  std::map<std::string_view, size_t> in_b;
  for (const Coefficient& coefficient : b.summary.coefficients) in_b.emplace(coefficient.name, in_b.size());
  for (size_t j = 0; j < a.summary.coefficients.size(); ++j) {
    const auto found = in_b.find(a.summary.coefficients[j].name);
    if (found == in_b.end()) continue;
    const size_t k = found->second;
    const double scale = a.scaling.scale[j];
    const bool is_same_column =
        is_near(scale, b.scaling.scale[k], scale) && is_near(a.scaling.centre[j], b.scaling.centre[k], scale);
    if (is_same_column &&
        !is_near(a.summary.loo->order_sums[j], b.summary.loo->order_sums[k], static_cast<double>(a.summary.rows)))
      return true;
  }
  return false;
}

void require_same_data(std::span<const Model> models) {
  const ModelState& first = models[0].state();
  for (size_t m = 1; m < models.size(); ++m) {
    const ModelState& other = models[m].state();
    if (other.summary.rows != first.summary.rows) {
      host::refuse(
          "model {} was fitted to {} rows and model 1 to {}, so they cannot be compared; if missing cells are the "
          "cause, fit both with {}",
          m + 1, other.summary.rows, first.summary.rows, host::option("missing", "indicator"));
    }
    if (other.fingerprint != first.fingerprint) {
      host::refuse("models 1 and {} were fitted to different rows or outcomes, so they cannot be compared", m + 1);
    }
    for (size_t k = 0; k < m; ++k) {
      if (has_other_order(models[k].state(), other))
        host::refuse(
            "models {} and {} have their rows in different orders, so LOO cannot pair them; fit both to one file",
            k + 1, m + 1);
    }
  }
}

void compare_evidence(std::span<const Model> models, std::vector<Comparison>& results) {
  const auto evidence = [](const Model& model) { return model.summary().log_evidence; };
  const auto best = static_cast<size_t>(std::ranges::max_element(models, {}, evidence) - models.begin());
  double total = 0;
  for (size_t m = 0; m < models.size(); ++m) {
    results[m].log_bayes_factor = evidence(models[m]) - evidence(models[best]);
    total += results[m].probability = std::exp(results[m].log_bayes_factor);
  }
  for (Comparison& result : results) result.probability /= total;
  if (!std::ranges::all_of(models, [](const Model& model) { return model.summary().log_evidence_se.has_value(); }))
    return;

  const auto error = [&](size_t m) { return models[m].summary().log_evidence_se.value_or(0); };
  for (size_t m = 0; m < models.size(); ++m) {
    results[m].log_bayes_factor_se = m == best ? 0 : std::hypot(error(m), error(best));
    double variance = 0;  // of the log probability, by the delta method
    for (size_t k = 0; k < models.size(); ++k)
      variance += std::pow(((k == m ? 1 : 0) - results[k].probability) * error(k), 2);
    results[m].probability_se = results[m].probability * std::sqrt(variance);
  }
}

void compare_loo(std::span<const Model> models, std::vector<Comparison>& results) {
  std::vector<const Loo*> loos;
  for (const Model& model : models) {
    if (!model.summary().loo) return;
    loos.push_back(&*model.summary().loo);
  }
  const Loo& best = **std::ranges::max_element(loos, {}, &Loo::elpd);
  for (size_t m = 0; m < models.size(); ++m) {
    const host::SumWithError difference =
        host::sum_over_rows(host::to_vector(loos[m]->pointwise) - host::to_vector(best.pointwise), best.weights);
    results[m].elpd_difference = difference.sum;
    results[m].elpd_difference_se = difference.se;
  }
}

}  // namespace

std::vector<Comparison> compare(std::span<const Model> models) {
  if (models.size() < 2) host::refuse("a comparison needs at least two models");
  require_same_data(models);
  std::vector<Comparison> results(models.size());
  compare_evidence(models, results);
  compare_loo(models, results);
  return results;
}

}  // namespace logis
