// What a model is, in enough detail for a paper's methods.
#include "host/posterior/record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/base/messages.hpp"
#include "host/design/feature_maps.hpp"

namespace logis {
namespace host {
namespace {

std::string in_formula(const std::string& name) {
  const bool is_bare =
      !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
      std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; });
  return is_bare ? name : "`" + name + "`";
}

std::string formula_of(const Encoding& encoding) {
  std::vector<std::string> terms;
  if (!encoding.intercept || encoding.terms.empty()) terms.emplace_back(encoding.intercept ? "1" : "0");
  for (const Term& term : encoding.terms) {
    std::vector<std::string> labels;
    for (const Factor& factor : term) {
      const Basis& basis = encoding.bases[factor.basis];
      const bool is_column = basis.label == encoding.variables[basis.inputs[0].variable].column;
      if (basis.kind != BasisKind::is_missing) labels.push_back(is_column ? in_formula(basis.label) : basis.label);
    }
    if (labels.size() == term.size()) terms.push_back(fmt::format("{}", fmt::join(labels, ":")));
  }
  return fmt::format("{} ~ {}", in_formula(encoding.outcome.column), fmt::join(terms, " + "));
}

}  // namespace

void complete_record(ModelState& state) {
  const Encoding& encoding = state.encoding;
  Record& record = state.summary.record;
  if (record.formula.empty()) record.formula = formula_of(encoding);
  record.trials = encoding.outcome.trials;
  record.weights = encoding.outcome.weights;
  record.offset = encoding.outcome.offset;
  record.has_survey_weights = encoding.outcome.has_survey_weights;
  record.prior_family = kernels::kPriorFamilyNames.at(static_cast<size_t>(state.prior.shape.family));
  if (state.prior.shape.uses_df()) record.prior_df = state.prior.shape.df;
  for (size_t j = 0; j < state.summary.coefficients.size(); ++j) {
    const double unit = state.scaling.scale[j];
    record.priors.push_back({state.summary.coefficients[j].name, state.prior.location[to_index(j)] / unit,
                             state.prior.scale[to_index(j)] / unit, state.scaling.centre[j],
                             state.has_learnt_prior(to_index(j))});
  }
  for (const LearntScale& scale :
       learnt_scales(encoding, state.multilevel ? state.multilevel->priors : ScalePriors{})) {
    for (Index k = 0; k < scale.covariance.size(); ++k) {
      const double unit =
          scale.kind != LearntScale::grouping || k >= scale.covariance.effects()
              ? 1
              : state.multilevel->columns.scale[to_size(grouping_places(encoding)[scale.index].first_column + k)];
      record.hyperpriors.emplace_back(state.summary.hyperparameters[to_size(scale.first_hyperparameter + k)].name,
                                      k < scale.covariance.effects()
                                          ? fmt::format("exponential(mean {:.6g})", scale.covariance.mean_sd() / unit)
                                          : "LKJ(1)");
    }
  }
  for (const Basis& basis : encoding.bases) {
    if (!knots_of(basis).empty()) record.knots[basis.label] = to_std(knots_of(basis));
    if (basis.kind == BasisKind::levels)
      record.reference_levels[basis.label] = encoding.variables[basis.inputs[0].variable].levels[0];
    if (basis.kind == BasisKind::cut) record.reference_levels[basis.label] = map_tags(basis)[0];
  }
}

}  // namespace host

std::vector<std::pair<std::string, std::string>> methods_of(const Summary& summary) {
  const Record& record = summary.record;
  std::vector<std::pair<std::string, std::string>> lines{{"formula", record.formula}};
  if (!record.trials.empty()) lines.emplace_back("trials", record.trials);
  if (!record.weights.empty())
    lines.emplace_back(
        "weights",
        record.weights + (record.has_survey_weights ? ", scaled to their effective sample size" : ", as frequencies"));
  if (!record.offset.empty()) lines.emplace_back("offset", record.offset);
  lines.emplace_back("rows", fmt::format("{} used, {} left out", summary.rows, summary.rows_dropped));
  const bool is_centred = std::ranges::any_of(record.priors, [](const PriorRecord& each) { return each.centre != 0; });
  const std::string df = record.prior_df ? fmt::format("{:g}, ", *record.prior_df) : "";
  for (const PriorRecord& each : record.priors) {
    lines.emplace_back(
        "prior", fmt::format("{} ~ {}({}{:.6g}, {}){}", each.name, each.is_learnt ? "normal" : record.prior_family,
                             each.is_learnt ? "" : df, each.location,
                             each.is_learnt ? "a learnt scale" : fmt::format("{:.6g}", each.scale),
                             each.name == host::kInterceptName && is_centred ? ", at the column means" : ""));
  }
  for (const auto& [name, distribution] : record.hyperpriors)
    lines.emplace_back("prior", fmt::format("{} ~ {}", name, distribution));
  for (const auto& [term, knots] : record.knots)
    lines.emplace_back("knots", fmt::format("{}: {:.6g}", term, fmt::join(knots, ", ")));
  for (const auto& [column, level] : record.reference_levels)
    lines.emplace_back("reference", fmt::format("{}: {}", column, level));
  lines.emplace_back("seed", std::to_string(summary.seed));
  if (!record.version.empty()) lines.emplace_back("fitted by", "logis " + record.version);
  return lines;
}

}  // namespace logis
