// Format 1 was one JSON header, and then arrays in a fixed order. Each becomes a section of today's format.
#include "host/base/json.hpp"
#include "host/posterior/model_sections.hpp"

namespace logis::host {
namespace {

/// What it did not store is left unknown, so it follows from the table that is scored.
Json upgraded_encoding(Json encoding) {
  Json notations = Json::array();
  for (Json& variable : encoding.at("variables")) {
    variable.update({{"letter_case", variable.at("exact_case") == true ? "keep" : "auto"},
                     {"shares", Json::array()},
                     {"range", nullptr}});
    notations.push_back({{"column", variable.at("column")},
                         {"decimal", ""},
                         {"unit", nullptr},
                         {"is_whole", false},
                         {"has_groups", false},
                         {"date_order", variable.at("date_order")},
                         {"first_year", 0},
                         {"has_full_years", false}});
  }
  for (Json& basis : encoding.at("bases")) {
    for (Json& input : basis.at("inputs")) {
      Json expression = Json::array();
      for (const Json& transform : input.at("transforms")) {
        if (expression.empty())
          expression.push_back({"column",
                                encoding.at("variables").at(integer_from<size_t>(input.at("variable"))).at("column"),
                                "", 0, 1});
        expression.push_back({transform, "", "", 0, 1});
      }
      input["expression"] = std::move(expression);
    }
  }
  encoding.at("outcome").update({{"derived", Json::array()}, {"has_survey_weights", false}, {"weight_scale", 1}});
  for (Json& term : encoding.at("terms")) {
    for (Json& factor : term) factor["centre"] = 0;
  }
  encoding.update({{"notations", notations},
                   {"missing_markers", nullptr},
                   {"table_columns", Json::array()},
                   {"groupings", Json::array()},
                   {"offsets", Json::array()}});
  return encoding;
}

}  // namespace

Sections sections_of_format_1(ByteReader reader) {
  const Json header = parse_json(reader.take(reader.number()));
  const Json& summary = header.at("summary");
  Json notices = Json::array();
  for (const Json& text : summary.at("notices"))
    notices.push_back({{"code", name_of(NoticeCode::other)}, {"text", text}});
  if (summary.at("reliable") == false)
    notices.push_back({{"code", name_of(NoticeCode::unreliable)}, {"text", summary.at("verdict")}});

  Sections sections;
  sections.add_text("summary", dump(summary));
  sections.add_text("notices", dump(notices));
  sections.add_text("encoding", dump(upgraded_encoding(header.at("encoding"))));
  sections.add_text("prior", dump({{"family", header.at("prior_family")}, {"df", header.at("prior_df")}}));
  sections.add_text(
      "training", dump({{"fingerprint", reader.number()}, {"mode_log_likelihood", header.at("mode_log_likelihood")}}));

  const size_t width = summary.at("coefficients").size();
  const auto draws = integer_from<size_t>(summary.at("draws"));
  const auto rows = integer_from<size_t>(summary.at("rows"));
  const bool mirrored = header.at("mirrored");
  require_agreement(width > 0);
  for (const char* name : {"columns.centre", "columns.scale", "laplace.mode", "laplace.sd", "prior.location",
                           "prior.scale", "draws.centre"})
    sections.bytes[name] = reader.take(width, sizeof(double));
  sections.bytes["draws.weights"] = reader.take(draws, sizeof(double));
  sections.bytes["draws.deviations"] =
      reader.take(mirrored ? kernels::divide_up(draws, 2) : draws, width * sizeof(float));
  if (!mirrored) sections.bytes["draws.ancestors"] = reader.take(draws, sizeof(std::int64_t));
  if (summary.contains("elpd_loo")) {
    for (const char* name : {"loo.elpd", "loo.pareto_k"}) sections.bytes[name] = reader.take(rows, sizeof(double));
    if (header.at("loo_weighted")) sections.bytes["loo.weights"] = reader.take(rows, sizeof(double));
  }
  require_agreement(reader.done());
  return sections;
}

}  // namespace logis::host
