#include "host/posterior/summary_json.hpp"

namespace logis {
namespace host {
namespace {

Json coefficients_to_json(const std::vector<Coefficient>& coefficients) {
  Json json = Json::array();
  for (const Coefficient& c : coefficients) {
    json.push_back({{"name", c.name},
                    {"mean", c.mean},
                    {"sd", c.sd},
                    {"mcse", c.mcse},
                    {"lower", c.lower},
                    {"median", c.median},
                    {"upper", c.upper},
                    {"p_positive", c.p_positive}});
  }
  return json;
}

std::vector<Coefficient> coefficients_from_json(const Json& json) {
  std::vector<Coefficient> coefficients;
  for (const Json& c : json) {
    const auto number = [&](const char* key) { return number_from(c.at(key)); };
    coefficients.push_back({c.at("name"), number("mean"), number("sd"), number("mcse"), number("lower"),
                            number("median"), number("upper"), number_from(c.value("p_positive", Json()))});
  }
  return coefficients;
}

Json prior_to_json(const Record& record) {
  Json json{{"family", record.prior_family},
            {"df", or_null(record.prior_df)},
            {"coefficients", Json::array()},
            {"hyperparameters", Json::array()}};
  for (const PriorRecord& each : record.priors) {
    json["coefficients"].push_back({{"name", each.name},
                                    {"location", each.location},
                                    {"scale", each.scale},
                                    {"learnt", each.is_learnt},
                                    {"centre", each.centre}});
  }
  for (const auto& [name, distribution] : record.hyperpriors)
    json["hyperparameters"].push_back({{"name", name}, {"distribution", distribution}});
  return json;
}

}  // namespace

Json summary_to_json(const Summary& s) {
  Json json{{"rows", s.rows},
            {"rows_dropped", s.rows_dropped},
            {"observations", or_null(s.observations)},
            {"formula", s.record.formula},
            {"version", s.record.version},
            {"prior_decides", s.prior_decides},
            {"target", s.target},
            {"positive", or_null(s.positive)},
            {"negative", or_null(s.negative)},
            {"method", s.method},
            {"proposal", s.proposal},
            {"reason", s.reason},
            {"df", or_null(s.df)},
            {"device", s.device},
            {"seed", s.seed},
            {"kernel", s.kernel},
            {"precision", s.precision},
            {"audit_error", or_null(s.audit_error)},
            {"reliable", or_null(s.reliable)},
            {"verdict", s.verdict},
            {"draws", s.draws},
            {"ess", or_null(s.ess)},
            {"pareto_k", or_null(s.pareto_k)},
            {"log_evidence", s.log_evidence},
            {"log_evidence_se", or_null(s.log_evidence_se)},
            {"log_evidence_laplace", s.log_evidence_laplace}};
  if (s.loo) {
    json.update({{"elpd_loo", s.loo->elpd},
                 {"elpd_loo_se", s.loo->se},
                 {"p_loo", s.loo->effective_parameters},
                 {"loo_k_limit", s.loo->pareto_k_limit},
                 {"loo_high_k_rows", s.loo->high_k_rows}});
  }
  json["coefficients"] = coefficients_to_json(s.coefficients);
  json["hyperparameters"] = coefficients_to_json(s.hyperparameters);
  Json& groupings = json["groupings"] = Json::array();
  for (const GroupingSize& g : s.groupings)
    groupings.push_back({{"name", g.name}, {"levels", g.levels}, {"effects", g.effects}});
  return json;
}

Summary summary_from_json(const Json& json) {
  Summary s{.rows = integer_from<size_t>(json.at("rows")),
            .rows_dropped = integer_from<size_t>(json.at("rows_dropped")),
            .target = json.at("target"),
            .positive = optional_from<std::string>(json.at("positive")),
            .negative = optional_from<std::string>(json.at("negative")),
            .method = json.at("method"),
            .proposal = json.at("proposal"),
            .reason = json.at("reason"),
            .df = optional_from<double>(json.at("df")),
            .device = json.at("device"),
            .kernel = json.at("kernel"),
            .precision = json.at("precision"),
            .seed = integer_from<std::uint64_t>(json.at("seed")),
            .reliable = optional_from<bool>(json.at("reliable")),
            .verdict = json.at("verdict"),
            .draws = integer_from<size_t>(json.at("draws")),
            .ess = optional_from<double>(json.at("ess")),
            .pareto_k = optional_from<double>(json.at("pareto_k")),
            .audit_error = optional_from<double>(json.at("audit_error")),
            .log_evidence = number_from(json.at("log_evidence")),
            .log_evidence_se = optional_from<double>(json.at("log_evidence_se")),
            .log_evidence_laplace = number_from(json.at("log_evidence_laplace"))};
  if (json.contains("elpd_loo")) {
    s.loo = Loo{number_from(json.at("elpd_loo")), number_from(json.at("elpd_loo_se")), number_from(json.at("p_loo")),
                number_from(json.at("loo_k_limit"))};
    for (const Json& row : json.at("loo_high_k_rows")) s.loo->high_k_rows.push_back(integer_from<size_t>(row));
  }
  s.observations = optional_from<double>(json.value("observations", Json()));
  s.record = {json.value("formula", ""), json.value("version", "")};
  s.prior_decides = json.value("prior_decides", std::vector<std::string>());
  s.coefficients = coefficients_from_json(json.at("coefficients"));
  s.hyperparameters = coefficients_from_json(json.value("hyperparameters", Json::array()));
  for (const Json& g : json.value("groupings", Json::array()))
    s.groupings.push_back({g.at("name"), integer_from<size_t>(g.at("levels")), integer_from<size_t>(g.at("effects"))});
  return s;
}

}  // namespace host

std::string to_json(const Summary& summary, std::optional<double> read_seconds, bool odds_ratios, Wording wording) {
  host::Json json = host::summary_to_json(summary);
  const Record& record = summary.record;
  const auto role = [](const std::string& column) { return column.empty() ? host::Json() : host::Json(column); };
  json.update({{"interval", summary.interval},
               {"contrasts", host::coefficients_to_json(summary.contrasts)},
               {"prior", host::prior_to_json(record)},
               {"knots", record.knots},
               {"reference_levels", record.reference_levels},
               {"trials", role(record.trials)},
               {"weights", role(record.has_survey_weights ? "" : record.weights)},
               {"survey_weights", role(record.has_survey_weights ? record.weights : "")},
               {"offset", role(record.offset)}});
  if (summary.fault) json["verdict"] = summary.fault->text(wording);
  json["notices"] = json["notice_details"] = host::Json::array();
  for (const Notice& notice : summary.notices) {
    json["notices"].push_back(notice.text(wording));
    json["notice_details"].push_back({{"code", name_of(notice.code)},
                                      {"option", notice.option().empty() ? host::Json() : host::Json(notice.option())},
                                      {"text", notice.text(wording)}});
  }
  for (size_t j = 0; odds_ratios && j < summary.coefficients.size(); ++j) {
    const Coefficient& c = summary.coefficients[j];
    json["coefficients"][j]["odds_ratio"] = {
        {"lower", std::exp(c.lower)}, {"median", std::exp(c.median)}, {"upper", std::exp(c.upper)}};
  }
  const Seconds s = summary.seconds.value_or(Seconds{NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN});
  json["seconds"] = {{"read", read_seconds.value_or(NAN)},
                     {"prepare", s.prepare},
                     {"laplace", s.laplace},
                     {"refine", s.refine},
                     {"sample", s.sample},
                     {"log_weights", s.log_weights},
                     {"summarise", s.summarise},
                     {"loo", s.loo},
                     {"checks", s.checks},
                     {"total", s.total + read_seconds.value_or(0)}};
  return host::dump(json, 1);
}

}  // namespace logis
