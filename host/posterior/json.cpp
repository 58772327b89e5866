#include "host/posterior/json.hpp"

#include <cmath>

namespace logis {
namespace host {
namespace {

constexpr EnumNames<ColumnType, 4> kColumnTypes{{"number", "boolean", "date", "category"}};
constexpr EnumNames<DateOrder, 3> kDateOrders{{"unknown", "dmy", "mdy"}};
constexpr EnumNames<Transform, 2> kTransforms{{"log", "sqrt"}};
constexpr EnumNames<BasisKind, 6> kBasisKinds{{"plain", "levels", "is_missing", "poly", "spline", "rbf"}};

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> optional_from(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<T>());
}

/// Refuses a fraction, which a cast would take with undefined results.
template <class Integer>
Integer integer_from(const Json& json) {
  if (!json.is_number_integer()) throw std::out_of_range("a count is not whole");
  return json.get<Integer>();
}

}  // namespace

double number_from_json(const Json& json) { return json.is_null() ? NAN : json.get<double>(); }

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', true, Json::error_handler_t::replace); }

Json summary_to_json(const Summary& s) {
  Json json{{"rows", s.rows},
            {"rows_dropped", s.rows_dropped},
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
  Json& coefficients = json["coefficients"] = Json::array();
  for (const Coefficient& c : s.coefficients) {
    coefficients.push_back({{"name", c.name},
                            {"mean", c.mean},
                            {"sd", c.sd},
                            {"mcse", c.mcse},
                            {"lower", c.lower},
                            {"median", c.median},
                            {"upper", c.upper}});
  }
  json["notices"] = s.notices;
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
            .log_evidence = number_from_json(json.at("log_evidence")),
            .log_evidence_se = optional_from<double>(json.at("log_evidence_se")),
            .log_evidence_laplace = number_from_json(json.at("log_evidence_laplace"))};
  json.at("notices").get_to(s.notices);
  if (json.contains("elpd_loo")) {
    s.loo = Loo{number_from_json(json.at("elpd_loo")), number_from_json(json.at("elpd_loo_se")),
                number_from_json(json.at("p_loo")), number_from_json(json.at("loo_k_limit"))};
    for (const Json& row : json.at("loo_high_k_rows")) s.loo->high_k_rows.push_back(integer_from<size_t>(row));
  }
  for (const Json& c : json.at("coefficients")) {
    const auto number = [&](const char* key) { return number_from_json(c.at(key)); };
    s.coefficients.push_back({c.at("name"), number("mean"), number("sd"), number("mcse"), number("lower"),
                              number("median"), number("upper")});
  }
  return s;
}

Json encoding_to_json(const Encoding& encoding) {
  const Outcome& o = encoding.outcome;
  Json variables = Json::array();
  for (const Variable& v : encoding.variables) {
    variables.push_back({{"column", v.column},
                         {"type", kColumnTypes(v.type)},
                         {"mean", v.mean},
                         {"date_order", kDateOrders(v.date_order)},
                         {"levels", v.levels},
                         {"missing_level", v.missing_level},
                         {"other_level", v.other_level},
                         {"exact_case", v.exact_case}});
  }
  Json bases = Json::array();
  for (const Basis& b : encoding.bases) {
    Json inputs = Json::array();
    for (const Input& input : b.inputs) {
      Json transforms = Json::array();
      for (const Transform transform : input.transforms) transforms.push_back(kTransforms(transform));
      inputs.push_back({{"variable", input.variable}, {"transforms", transforms}});
    }
    bases.push_back({{"kind", kBasisKinds(b.kind)},
                     {"label", b.label},
                     {"inputs", inputs},
                     {"size", b.size},
                     {"parameters", b.parameters}});
  }
  Json terms = Json::array();
  for (const Term& term : encoding.terms) {
    Json& factors = terms.emplace_back(Json::array());
    for (const Factor& factor : term) factors.push_back({{"basis", factor.basis}, {"all_levels", factor.all_levels}});
  }
  return {{"intercept", encoding.intercept},
          {"impute", encoding.impute},
          {"outcome",
           {{"column", o.column},
            {"positive", o.positive},
            {"negative", o.negative},
            {"trials", o.trials},
            {"weights", o.weights},
            {"offset", o.offset}}},
          {"variables", std::move(variables)},
          {"bases", std::move(bases)},
          {"terms", std::move(terms)}};
}

Encoding encoding_from_json(const Json& json) {
  const Json& o = json.at("outcome");
  Encoding encoding{
      json.at("intercept"),
      json.at("impute"),
      {o.at("column"), o.at("positive"), o.at("negative"), o.at("trials"), o.at("weights"), o.at("offset")}};
  for (const Json& v : json.at("variables")) {
    encoding.variables.push_back({v.at("column"), kColumnTypes.read(v.at("type")), v.at("mean"),
                                  kDateOrders.read(v.at("date_order")), v.at("levels").get<std::vector<std::string>>(),
                                  integer_from<int>(v.at("missing_level")), integer_from<int>(v.at("other_level")),
                                  v.at("exact_case")});
  }
  for (const Json& b : json.at("bases")) {
    Basis basis{kBasisKinds.read(b.at("kind")),
                b.at("label"),
                {},
                integer_from<size_t>(b.at("size")),
                b.at("parameters").get<std::vector<double>>()};
    for (const Json& input : b.at("inputs")) {
      Input& read = basis.inputs.emplace_back(Input{integer_from<size_t>(input.at("variable"))});
      for (const Json& transform : input.at("transforms")) read.transforms.push_back(kTransforms.read(transform));
    }
    encoding.bases.push_back(std::move(basis));
  }
  for (const Json& factors : json.at("terms")) {
    Term& term = encoding.terms.emplace_back();
    for (const Json& factor : factors)
      term.push_back({integer_from<size_t>(factor.at("basis")), factor.at("all_levels")});
  }
  return encoding;
}

}  // namespace host

std::string to_json(const Summary& summary, std::optional<double> read_seconds, bool odds_ratios) {
  host::Json json = host::summary_to_json(summary);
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
