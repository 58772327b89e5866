#include "cli/report/question_charts.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/report/plot.hpp"

namespace logis::cli {
namespace {

constexpr size_t kMostCharts = 12;
constexpr size_t kMostChecks = 4;
constexpr size_t kMostAveragedRows = 2000;
constexpr size_t kMostCheckedRows = 100'000;
constexpr size_t kEffectCurvePoints = 25;
constexpr size_t kMostLevelsListed = 30;
constexpr double kShareBeyondCurve = 0.01;

/// An even sample of the rows that were scored, and their places.
std::pair<Table, std::vector<size_t>> scored_sample(const Table& table, const Predictions& predictions, size_t most) {
  std::vector<size_t> scored;
  for (size_t r = 0; r < table.rows; ++r) {
    if (!std::isnan(predictions.p[r])) scored.push_back(r);
  }
  std::vector<size_t> rows(std::min(most, scored.size()));
  for (size_t k = 0; k < rows.size(); ++k) rows[k] = scored[k * scored.size() / rows.size()];
  return {take_rows(table, rows), rows};
}

struct Bar {
  std::string label;
  double lower, upper, dot;
  bool stands_out = false;
};

std::string bar_table(const std::string& name, const std::vector<Bar>& bars, std::string_view dot_heading) {
  double top = 1e-300;
  for (const Bar& bar : bars) top = std::max({top, bar.upper, bar.dot});
  std::string html =
      fmt::format(R"(<div class="scroll"><table><tr><th>{}<th>{}<th>lower<th>upper<th>)", escaped(name), dot_heading);
  for (const Bar& bar : bars) {
    const auto at = [&](double value) { return 5 + 210 * value / top; };
    html += fmt::format(
        R"(<tr><td>{}<td>{:.3g}<td>{:.3g}<td>{:.3g}<td><svg width="220" height="20" aria-hidden="true"><path d="M5 0V20" stroke="#999"/>)"
        R"(<path d="M{:.1f} 10H{:.1f}" stroke="{}" stroke-width="3"/><circle cx="{:.1f}" cy="10" r="4" fill="{}"/></svg>)",
        bar.label.empty() ? "<i>missing</i>" : escaped(bar.label), bar.dot, bar.lower, bar.upper, at(bar.lower),
        at(bar.upper), kColours[0], at(bar.dot), bar.stands_out ? kColours[1] : "#222");
  }
  return html + "</table></div><p></p>";
}

/// From the 1st percentile to the 99th, or each value if they are few.
std::vector<double> curve_points(Column column) {
  std::vector<double>& values = column.numbers;
  std::erase_if(values, [](double x) { return std::isnan(x); });
  std::ranges::sort(values);
  std::vector<double> points;
  std::ranges::unique_copy(values, std::back_inserter(points));
  if (points.size() <= kEffectCurvePoints) return points;
  const auto beyond = static_cast<size_t>(kShareBeyondCurve * static_cast<double>(values.size()));
  points.resize(kEffectCurvePoints);
  for (size_t k = 0; k < points.size(); ++k) {
    points[k] = std::lerp(values[beyond], values[values.size() - 1 - beyond],
                          static_cast<double>(k) / (kEffectCurvePoints - 1));
    if (column.type == ColumnType::date) points[k] = std::round(points[k]);
  }
  return points;
}

std::string effect_curve(const Column& column, std::span<const double> x, std::span<const Effect> effects) {
  std::array<std::vector<double>, 3> y;
  for (const Effect& each : effects) {
    for (size_t k = 0; const double value : {each.lower, each.mean, each.upper}) y.at(k++).push_back(value);
  }
  Plot plot({column.type == ColumnType::date ? "days since 1970" : "", x.front(), x.back()},
            {"probability", 0, std::min(1.0, 1.1 * std::ranges::max(y[2]))}, 315, 220);
  plot.band(x, y[0], y[2], kColours[0]);
  plot.line(x, y[1], kColours[0]);
  return fmt::format(R"(<figure class="wide"><figcaption>{}</figcaption>{}</figure>)", escaped(column.name),
                     plot.svg(column.name));
}

std::vector<std::string> spelt(const Column& values) {
  const Column text = as_text(values);
  std::vector<std::string> labels;
  labels.reserve(text.codes.size());
  for (const std::int32_t code : text.codes)
    labels.emplace_back(code < 0 ? "" : trim(text.levels[static_cast<size_t>(code)]));
  return labels;
}

/// The largest groups' shares of events. The outcomes and their labels become columns of `table`.
std::string predictive_check(const Predictor& predictor, Table table, const std::string& name,
                             const std::vector<std::string>& labels, const std::vector<std::array<double, 2>>& outcomes,
                             double interval) {
  constexpr const char* kGroup = "\x01group";
  constexpr const char* kTrials = "\x01trials";
  std::map<std::string, std::array<double, 2>> seen;
  for (size_t r = 0; r < table.rows; ++r)
    seen[labels[r]] = {seen[labels[r]][0] + outcomes[r][0], seen[labels[r]][1] + outcomes[r][1]};
  Column groups{kGroup, ColumnType::text};
  Column trials{kTrials};
  TextColumnBuilder builder(groups);
  for (size_t r = 0; r < table.rows; ++r) {
    groups.codes.push_back(builder.code_of(labels[r]));
    trials.numbers.push_back(outcomes[r][1]);
  }
  table.columns.insert(table.columns.end(), {groups, trials});
  Totals totals{kGroup, kTrials};
  predictor.add_totals(table, totals);

  std::vector<Bar> bars;
  for (const GroupTotal& total : predictor.summarise(totals, interval)) {
    const auto [events, count] = seen[total.group];
    if (count > 0)
      bars.push_back({total.group, total.realised_lower / count, total.realised_upper / count, events / count,
                      events < total.realised_lower || events > total.realised_upper});
  }
  const size_t levels = bars.size();
  const auto outside = std::ranges::count(bars, true, &Bar::stands_out);
  if (levels > kMostLevelsListed) {
    std::ranges::stable_sort(bars, std::greater(), [&](const Bar& bar) { return seen[bar.label][1]; });
    bars.resize(kMostLevelsListed);
  }
  return fmt::format("<h3>By {}</h3><p>{} of {} levels lie outside their intervals.{}</p>{}", escaped(name), outside,
                     levels, levels > bars.size() ? fmt::format(" These are the {} largest.", bars.size()) : "",
                     bar_table(name, bars, "observed"));
}

}  // namespace

std::string effects_section(const Model& model, const Table& table, const Predictions& predictions, double interval,
                            const Compute& compute) {
  const Table sample = scored_sample(table, predictions, kMostAveragedRows).first;
  std::string curves;
  std::string levels;
  size_t charts = 0;
  for (const std::string& name : model.term_columns()) {
    if (charts == kMostCharts || sample.rows == 0) break;
    Column values = model.values_of(sample, name);
    const bool is_category = values.type == ColumnType::text;
    if (!is_category) values.numbers = curve_points(values);
    const std::vector<std::string> labels = is_category ? values.levels : spelt(model.as_written(values));
    if (labels.size() < 2 || labels.size() > kMostLevelsListed) continue;
    Effects effects(model, {.at = {{name, labels}}, .interval = interval}, compute);
    try {
      effects.add(sample);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_input) throw;
      levels += "<p>" + escaped(error.what()) + "</p>";
      continue;
    }
    const std::vector<Effect> results = effects.results();
    std::vector<Bar> bars;
    bars.reserve(results.size());
    for (const Effect& each : results) bars.push_back({each.contrast, each.lower, each.upper, each.mean});
    is_category || labels.size() == 2 ? levels += bar_table(name, bars, "probability")
                                      : curves += effect_curve(values, values.numbers, results);
    ++charts;
  }
  if (charts == 0) return {};
  return fmt::format(
      "<h2>Effects</h2><p>The average probability of {} rows, with one column set to each value and the rest left as "
      "they "
      "are, and its central {:.6g}% interval.{}</p>{}{}",
      sample.rows, 100 * interval,
      charts == kMostCharts ? fmt::format(" At most {} columns are drawn.", kMostCharts) : "", curves, levels);
}

std::string predictive_check_section(const Model& model, const Predictor& predictor, const Table& table,
                                     const Predictions& predictions, double interval) {
  if (predictions.successes.empty()) return {};
  const auto [sample, rows] = scored_sample(table, predictions, kMostCheckedRows);
  std::vector<std::array<double, 2>> outcomes;
  for (const size_t r : rows)
    outcomes.push_back({predictions.successes[r], predictions.successes[r] + predictions.failures[r]});
  if (std::ranges::none_of(outcomes, [](const auto& each) { return each[1] > 0; })) return {};
  std::vector<std::string> names;
  for (const Column& column : sample.columns) names.push_back(column.name);
  const std::vector<ColumnNeed> needs = model.column_needs(names);

  std::string html;
  for (size_t j = 0, checks = 0; j < names.size() && checks < kMostChecks; ++j) {
    if (needs[j] != ColumnNeed::text) continue;
    html += predictive_check(predictor, sample, names[j], spelt(sample.columns[j]), outcomes, interval);
    ++checks;
  }
  if (html.empty())
    html = predictive_check(predictor, sample, "all rows", std::vector<std::string>(sample.rows, "all"), outcomes,
                            interval);
  return fmt::format(
      "<h2>Predictive check</h2><p>Each dot is a group's share of positive outcomes, among {} rows. Its bar is the "
      "central "
      "{:.6g}% of the shares in outcomes simulated from the model. An orange dot lies outside.</p>{}",
      sample.rows, 100 * interval, html);
}

}  // namespace logis::cli
