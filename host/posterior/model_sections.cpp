#include "host/posterior/model_sections.hpp"

#include "host/base/messages.hpp"
#include "host/design/encoding_json.hpp"
#include "host/posterior/coefficients.hpp"
#include "host/posterior/record.hpp"
#include "host/posterior/sensitivity.hpp"
#include "host/posterior/summary_json.hpp"

namespace logis::host {
namespace {

constexpr EnumNames<PriorFamily, kernels::kPriorFamilyNames.size()> kFamilies{kernels::kPriorFamilyNames};
constexpr size_t kMostDraws = size_t{1} << 40U;
constexpr double kWeightSumTolerance = 1e-6;

// There are at most about as many first particles as draws, unless the draws are few.
constexpr Index kMostAncestorsPerDraw = 4;
constexpr Index kFewDraws = 1024;

/// Calls `body(name, array, length)` for each array of numbers. Those that may be absent have a last argument.
template <class State, class Body>
void for_each_array(State& state, size_t draws, const Body& body) {
  constexpr bool kMayBeEmpty = true;
  const size_t width = state.summary.coefficients.size();
  body("columns.centre", state.scaling.centre, width, false);
  body("columns.scale", state.scaling.scale, width, false);
  body("columns.mean", state.column_means, width, kMayBeEmpty);
  body("laplace.mode", state.laplace_mode, width, kMayBeEmpty);
  body("laplace.sd", state.laplace_sd, width, kMayBeEmpty);
  body("prior.location", state.prior.location, width, false);
  body("prior.scale", state.prior.scale, width, false);
  body("draws.centre", state.sample.centre, width, false);
  body("draws.weights", state.sample.weights, draws, false);
  body("draws.ancestors", state.sample.ancestors, draws, kMayBeEmpty);
  if (!state.summary.loo) return;
  body("loo.elpd", state.summary.loo->pointwise, state.summary.rows, false);
  body("loo.pareto_k", state.summary.loo->pareto_k, state.summary.rows, false);
  body("loo.weights", state.summary.loo->weights, state.summary.rows, kMayBeEmpty);
  body("loo.order_sums", state.summary.loo->order_sums, width, kMayBeEmpty);
}

template <class Array>
std::string_view bytes_of(const Array& array) {
  return {reinterpret_cast<const char*>(array.data()), static_cast<size_t>(array.size()) * sizeof(*array.data())};
}

/// The size is checked before anything is allocated.
template <class Array, class... Sizes>
void read_array(std::string_view bytes, Array& array, Sizes... sizes) {
  require_agreement(bytes.size() % sizeof(*array.data()) == 0 && bytes.size() / sizeof(*array.data()) == (sizes * ...));
  array.resize(static_cast<decltype(array.size())>(sizes)...);
  if (!bytes.empty()) std::memcpy(array.data(), bytes.data(), bytes.size());
}

std::string_view take(Sections& sections, const std::string& name) {
  const auto section = sections.bytes.extract(name);
  if (!section) throw std::out_of_range(fmt::format("it has no section {}", quote(name)));
  return section.mapped();
}

Json to_json(const Notice& notice) { return {{"code", name_of(notice.code)}, {"text", notice.marked}}; }

void require_sound_draws(const ModelState& state) {
  const Sample& sample = state.sample;
  require_agreement((sample.weights.array() >= 0).all() && std::fabs(sample.weights.sum() - 1) < kWeightSumTolerance);
  require_agreement(sample.centre.allFinite() && sample.deviations.allFinite() &&
                    (to_vector(state.scaling.scale).array() > 0).all());
  for (const Index ancestor : sample.ancestors)
    require_agreement(ancestor >= 0 && ancestor < kMostAncestorsPerDraw * std::max(sample.count(), kFewDraws));
}

void add_sections(const Multilevel& multilevel, Sections& sections) {
  sections.add_text("scales.prior", dump({{"learns_slope_scale", multilevel.priors.learns_slope_scale},
                                          {"group_scale", multilevel.priors.group_scale},
                                          {"is_learnt", multilevel.has_learnt_prior}}));
  sections.bytes.insert({{"scales.draws", bytes_of(multilevel.hyperparameters)},
                         {"effects.column_centre", bytes_of(multilevel.columns.centre)},
                         {"effects.column_scale", bytes_of(multilevel.columns.scale)},
                         {"effects.centre", bytes_of(multilevel.centre)},
                         {"effects.deviations", bytes_of(multilevel.deviations)}});
}

std::shared_ptr<Multilevel> take_multilevel(Sections& sections, const ModelState& state) {
  const Json prior = parse_json(take(sections, "scales.prior"));
  auto multilevel = std::make_shared<Multilevel>(Multilevel{{prior.at("learns_slope_scale"), prior.at("group_scale")}});
  multilevel->has_learnt_prior = prior.at("is_learnt").get<std::vector<bool>>();
  require_agreement(multilevel->has_learnt_prior.size() == state.summary.coefficients.size());
  const size_t draws = to_size(state.sample.count());
  const GroupingPlace end = grouping_places(state.encoding).back();
  Vector centre;
  Batch deviations;
  read_array(take(sections, "scales.draws"), multilevel->hyperparameters, draws, state.summary.hyperparameters.size());
  read_array(take(sections, "effects.column_centre"), multilevel->columns.centre, to_size(end.first_column));
  read_array(take(sections, "effects.column_scale"), multilevel->columns.scale, to_size(end.first_column));
  read_array(take(sections, "effects.centre"), centre, to_size(end.first_effect));
  read_array(take(sections, "effects.deviations"), deviations, draws, to_size(end.first_effect));
  require_agreement(state.sample.stored() == state.sample.count() && centre.allFinite() && deviations.allFinite() &&
                    multilevel->hyperparameters.allFinite() &&
                    (to_vector(multilevel->columns.scale).array() > 0).all());
  multilevel->set_effects(std::move(centre), std::move(deviations));
  return multilevel;
}

/// The first release did not save these.
void add_newer_fields(ModelState& state) {
  const std::vector<Coefficient> found = summarise_coefficients(state, state.encoding.coefficient_names(), 1);
  for (size_t j = 0; j < found.size(); ++j) state.summary.coefficients[j].p_positive = found[j].p_positive;
  state.summary.prior_decides = decided_by_prior(state, 1);
}

}  // namespace

Sections sections_of(const ModelState& state) {
  Json notices = Json::array();
  for (const Notice& notice : state.summary.notices) notices.push_back(to_json(notice));
  if (state.summary.fault) notices.push_back(to_json(*state.summary.fault));

  Sections sections;
  sections.add_text("summary", dump(summary_to_json(state.summary)));
  sections.add_text("notices", dump(notices));
  sections.add_text("encoding", dump(encoding_to_json(state.encoding)));
  sections.add_text("prior", dump({{"family", kFamilies(state.prior.shape.family)}, {"df", state.prior.shape.df}}));
  sections.add_text("training",
                    dump({{"fingerprint", state.fingerprint}, {"mode_log_likelihood", state.mode_log_likelihood}}));
  sections.bytes["draws.deviations"] = bytes_of(state.sample.deviations);
  if (state.multilevel) add_sections(*state.multilevel, sections);
  for_each_array(state, 0, [&](const char* name, const auto& array, size_t /*length*/, bool may_be_empty) {
    if (array.size() > 0 || !may_be_empty) sections.bytes[name] = bytes_of(array);
  });
  return sections;
}

ModelState take_state(Sections& sections) {
  ModelState state;
  Summary& summary = state.summary = summary_from_json(parse_json(take(sections, "summary")));
  for (const Json& entry : parse_json(take(sections, "notices"))) {
    const Notice notice{notice_code(entry.at("code").get<std::string>()), entry.at("text")};
    notice.code == NoticeCode::unreliable ? summary.fault.emplace(notice) : summary.notices.emplace_back(notice);
  }
  state.encoding = encoding_from_json(parse_json(take(sections, "encoding")));
  state.scaling.intercept = state.encoding.intercept;
  const Json prior = parse_json(take(sections, "prior"));
  state.prior.shape = {kFamilies.read(prior.at("family")), prior.at("df")};
  const Json training = parse_json(take(sections, "training"));
  state.fingerprint = integer_from<std::uint64_t>(training.at("fingerprint"));
  state.mode_log_likelihood = number_from(training.at("mode_log_likelihood"));

  const size_t width = summary.coefficients.size();
  require_agreement(state.encoding.is_consistent() && state.encoding.coefficient_count() == static_cast<double>(width));
  state.scaling.lower_terms = lower_terms(state.encoding);
  require_agreement(summary.draws >= 1 && summary.draws < kMostDraws);
  // A model with groupings keeps fewer draws than were made.
  const size_t draws =
      state.encoding.groupings.empty() ? summary.draws : sections.bytes["draws.weights"].size() / sizeof(double);
  for_each_array(state, draws, [&](const char* name, auto& array, size_t length, bool may_be_empty) {
    if (sections.bytes.contains(name) || !may_be_empty) read_array(take(sections, name), array, length);
  });
  const size_t stored = state.sample.ancestors.empty() ? kernels::divide_up(draws, 2) : draws;
  read_array(take(sections, "draws.deviations"), state.sample.deviations, stored, width);
  require_sound_draws(state);
  require_agreement(state.laplace_mode.size() == state.laplace_sd.size());
  if (!summary.hyperparameters.empty()) state.multilevel = take_multilevel(sections, state);
  require_agreement(summary.hyperparameters.size() ==
                    to_size(hyperparameter_count(
                        learnt_scales(state.encoding, state.multilevel ? state.multilevel->priors : ScalePriors{}))));
  require_agreement(summary.method != "laplace" || !state.laplace_mode.empty());
  if (summary.record.version.empty()) add_newer_fields(state);
  complete_record(state);
  return state;
}

}  // namespace logis::host
