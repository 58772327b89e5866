#include "host/design/encoding_json.hpp"

#include <fmt/core.h>

#include "host/table/numbers.hpp"

namespace logis::host {
namespace {

constexpr EnumNames<ColumnType, 4> kColumnTypes{{"number", "boolean", "date", "category"}};
constexpr EnumNames<DateOrder, 4> kDateOrders{{"unknown", "dmy", "mdy", "ymd"}};
constexpr EnumNames<LetterCase, 3> kLetterCases{{"auto", "fold", "keep"}};
constexpr EnumNames<Operation::Kind, kOperationNames.size()> kOperations{kOperationNames};
constexpr EnumNames<BasisKind, 10> kBasisKinds{
    {"plain", "levels", "is_missing", "poly", "spline", "rbf", "smooth", "ns", "bs", "cut"}};

Json notation_to_json(const Notation& n) {
  return {{"decimal", n.decimal == 0 ? "" : std::string(1, n.decimal)},
          {"unit", or_null(n.unit)},
          {"is_whole", n.is_whole},
          {"has_groups", n.has_groups},
          {"date_order", kDateOrders(n.date_order)},
          {"first_year", n.first_year},
          {"has_full_years", n.has_full_years}};
}

Notation notation_from_json(const Json& n) {
  return {n.at("decimal").get<std::string>()[0],
          optional_from<std::string>(n.at("unit")),
          n.at("is_whole"),
          n.at("has_groups"),
          kDateOrders.read(n.at("date_order")),
          std::clamp(integer_from<int>(n.at("first_year")), 0, kLatestFirstYear),
          n.at("has_full_years")};
}

Json expression_to_json(const Expression& expression) {
  Json json = Json::array();
  for (const Operation& step : expression)
    json.push_back({kOperations(step.kind), step.name, step.label, fmt::format("{}", step.value), step.divisor});
  return json;
}

/// Numbers that may be infinite are kept as text.
double number_from_text(const Json& json) {
  return json.is_string() ? plain_number(json.get<std::string>()).value_or(NAN) : json.get<double>();
}

Expression expression_from_json(const Json& json) {
  Expression expression;
  for (const Json& step : json)
    expression.push_back(
        {kOperations.read(step.at(0)), step.at(1), step.at(2), number_from_text(step.at(3)), step.at(4)});
  return expression;
}

Json terms_to_json(const std::vector<Term>& terms) {
  Json json = Json::array();
  for (const Term& term : terms) {
    Json& factors = json.emplace_back(Json::array());
    for (const Factor& factor : term)
      factors.push_back({{"basis", factor.basis}, {"all_levels", factor.all_levels}, {"centre", factor.centre}});
  }
  return json;
}

std::vector<Term> terms_from_json(const Json& json) {
  std::vector<Term> terms;
  for (const Json& factors : json) {
    Term& term = terms.emplace_back();
    for (const Json& factor : factors)
      term.push_back({integer_from<size_t>(factor.at("basis")), factor.at("all_levels"), factor.at("centre")});
  }
  return terms;
}

Json grouping_to_json(const Grouping& g) {
  Json parts = Json::array();
  for (const VaryingPart& p : g.parts)
    parts.push_back(
        {{"intercept", p.intercept}, {"is_correlated", p.is_correlated}, {"terms", terms_to_json(p.terms)}});
  return {{"columns", g.columns},
          {"parts", std::move(parts)},
          {"levels", g.levels},
          {"keeps_na", g.keeps_na},
          {"category", or_null(g.category)}};
}

Grouping grouping_from_json(const Json& g) {
  Grouping grouping{g.at("columns").get<std::vector<std::string>>(),
                    {},
                    g.at("levels").get<std::vector<std::string>>(),
                    g.at("keeps_na"),
                    optional_from<size_t>(g.at("category"))};
  for (const Json& p : g.at("parts"))
    grouping.parts.push_back({p.at("intercept"), p.at("is_correlated"), terms_from_json(p.at("terms"))});
  return grouping;
}

}  // namespace

Json encoding_to_json(const Encoding& encoding) {
  const Outcome& o = encoding.outcome;
  Json variables = Json::array();
  for (const Variable& v : encoding.variables) {
    variables.push_back(
        {{"column", v.column},
         {"type", kColumnTypes(v.type)},
         {"mean", v.mean},
         {"levels", v.levels},
         {"missing_level", v.missing_level},
         {"other_level", v.other_level},
         {"letter_case", kLetterCases(v.letter_case)},
         {"shares", v.shares},
         {"range", v.range.is_known() ? Json{v.range.min, v.range.max, v.range.sd, v.range.has_inner_value} : Json()}});
  }
  Json bases = Json::array();
  for (const Basis& b : encoding.bases) {
    Json inputs = Json::array();
    for (const Input& input : b.inputs)
      inputs.push_back({{"variable", input.variable}, {"expression", expression_to_json(input.expression)}});
    Json parameters = Json::array();
    for (const double value : b.parameters)
      parameters.push_back(std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value)));
    bases.push_back({{"kind", kBasisKinds(b.kind)},
                     {"label", b.label},
                     {"inputs", inputs},
                     {"size", b.size},
                     {"parameters", std::move(parameters)}});
  }
  Json groupings = Json::array();
  for (const Grouping& grouping : encoding.groupings) groupings.push_back(grouping_to_json(grouping));
  Json derived = Json::array();
  for (const DerivedColumn& d : o.derived)
    derived.push_back({{"name", d.name}, {"expression", expression_to_json(d.expression)}});
  Json notations = Json::array();
  for (const auto& [column, notation] : encoding.notations)
    notations.emplace_back(notation_to_json(notation))["column"] = column;
  return {{"intercept", encoding.intercept},
          {"impute", encoding.impute},
          {"outcome",
           {{"column", o.column},
            {"positive", o.positive},
            {"negative", o.negative},
            {"trials", o.trials},
            {"weights", o.weights},
            {"offset", o.offset},
            {"derived", std::move(derived)},
            {"has_survey_weights", o.has_survey_weights},
            {"weight_scale", o.weight_scale}}},
          {"variables", std::move(variables)},
          {"bases", std::move(bases)},
          {"terms", terms_to_json(encoding.terms)},
          {"notations", std::move(notations)},
          {"missing_markers", or_null(encoding.missing_markers)},
          {"table_columns", encoding.table_columns},
          {"groupings", std::move(groupings)},
          {"offsets", encoding.offsets}};
}

Encoding encoding_from_json(const Json& json) {
  const Json& o = json.at("outcome");
  Encoding encoding{json.at("intercept"),
                    json.at("impute"),
                    {o.at("column"),
                     o.at("positive"),
                     o.at("negative"),
                     o.at("trials"),
                     o.at("weights"),
                     o.at("offset"),
                     {},
                     o.at("has_survey_weights"),
                     o.at("weight_scale")}};
  for (const Json& d : o.at("derived"))
    encoding.outcome.derived.push_back({d.at("name"), expression_from_json(d.at("expression"))});
  for (const Json& basis : json.at("offsets")) encoding.offsets.push_back(integer_from<size_t>(basis));
  for (const Json& v : json.at("variables")) {
    encoding.variables.push_back({v.at("column"), kColumnTypes.read(v.at("type")), v.at("mean"),
                                  v.at("levels").get<std::vector<std::string>>(),
                                  integer_from<int>(v.at("missing_level")), integer_from<int>(v.at("other_level")),
                                  kLetterCases.read(v.at("letter_case")), v.at("shares").get<std::vector<double>>()});
    if (const Json& range = v.at("range"); !range.is_null())
      encoding.variables.back().range = {range.at(0), range.at(1), number_from(range.at(2)), range.at(3)};
  }
  for (const Json& b : json.at("bases")) {
    Basis basis{kBasisKinds.read(b.at("kind")), b.at("label"), {}, integer_from<size_t>(b.at("size"))};
    for (const Json& value : b.at("parameters")) basis.parameters.push_back(number_from_text(value));
    for (const Json& input : b.at("inputs"))
      basis.inputs.push_back(
          {integer_from<size_t>(input.at("variable")), expression_from_json(input.at("expression"))});
    encoding.bases.push_back(std::move(basis));
  }
  encoding.terms = terms_from_json(json.at("terms"));
  for (const Json& n : json.at("notations")) encoding.notations[n.at("column")] = notation_from_json(n);
  encoding.missing_markers = optional_from<std::vector<std::string>>(json.at("missing_markers"));
  json.at("table_columns").get_to(encoding.table_columns);
  for (const Json& g : json.at("groupings")) encoding.groupings.push_back(grouping_from_json(g));
  return encoding;
}

}  // namespace logis::host
