#include "logis/compare.hpp"

#include <algorithm>

#include "host/base/messages.hpp"
#include "host/posterior/loo.hpp"
#include "host/posterior/model_state.hpp"

namespace logis {
namespace {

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
