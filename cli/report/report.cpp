// logis report: one HTML page with no scripts and no links.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/report/data_charts.hpp"
#include "cli/report/group_charts.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/question_charts.hpp"

namespace logis::cli {
namespace {

constexpr size_t kMostIntervals = 500;
constexpr size_t kMostDensities = 24;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body{font:15px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:980px;margin:2em auto;padding:0 1em}
h1{font-size:1.5em;overflow-wrap:anywhere}h2{font-size:1.15em;margin:1.8em 0 .3em}p{margin:.3em 0 .8em}svg{max-width:100%}
.verdict{padding:.6em 1em;border-left:5px solid #009e73;background:#eef8f4;font-weight:600}
.unreliable{border-color:#d55e00;background:#fdf0e7}.approximate{border-color:#e69f00;background:#fdf7e7}
.scroll{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}
td,th{padding:.15em .7em;text-align:right;border-bottom:1px solid #e6e6e6}
td:first-child,th:first-child{text-align:left;max-width:22em;overflow-wrap:break-word}td svg{display:block;max-width:none}
dl{display:grid;grid-template-columns:max-content 1fr;gap:0 1.2em}dt{color:#555}dd{margin:0;overflow-wrap:anywhere}
figure{display:inline-block;width:235px;margin:0 0 .5em;vertical-align:top}figure.wide{width:320px}
figcaption{text-align:center;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}
</style>
)";

/// How far a coefficient's interval reaches from zero, in its own sds.
double clearness(const Coefficient& c) { return c.sd > 0 ? std::max(-c.lower, c.upper) / c.sd : 0; }

/// All of them in order, or else the clearest.
std::vector<size_t> choose(const std::vector<Coefficient>& all, size_t most) {
  std::vector<size_t> chosen(all.size());
  for (size_t j = 0; j < all.size(); ++j) chosen[j] = j;
  std::ranges::stable_sort(chosen, std::greater(), [&](size_t j) { return clearness(all[j]); });
  chosen.resize(std::min(most, all.size()));
  std::ranges::sort(chosen);
  return chosen;
}

std::string selection_note(size_t shown, size_t all) {
  return shown == all ? "" : fmt::format(" These are the {} of {} that are farthest from zero.", shown, all);
}

std::string overview(const Summary& s) {
  const char* style = !s.reliable ? "approximate" : *s.reliable ? "reliable" : "unreliable";
  std::string html =
      fmt::format(R"(<p class="verdict {}">{}</p><dl><dt>Rows<dd>{} used, {} left out<dt>Method<dd>{}, {} draws: {})"
                  "<dt>Device<dd>{}, {} precision<dt>Log evidence<dd>{:.3f}",
                  style, escaped(s.verdict), s.rows, s.rows_dropped, escaped(s.method), s.draws, escaped(s.reason),
                  escaped(s.device), escaped(s.precision), s.log_evidence);
  if (s.log_evidence_se) html += fmt::format(" ± {:.2g}", *s.log_evidence_se);
  for (const GroupingSize& grouping : s.groupings)
    html += fmt::format("<dt>Grouping<dd>{}, with {} levels", escaped(grouping.name), grouping.levels);
  if (s.loo) html += fmt::format("<dt>elpd (LOO)<dd>{:.1f} ± {:.1f}", s.loo->elpd, s.loo->se);
  html += "<dt>Formula<dd>" + escaped(s.record.formula);
  if (!s.record.weights.empty() && s.observations)
    html += fmt::format("<dt>Weights<dd>{}, which count as {:.0f} observations", escaped(s.record.weights),
                        *s.observations);
  if (!s.prior_decides.empty())
    html += "<dt>The prior decides<dd>" + escaped(fmt::format("{}", fmt::join(s.prior_decides, ", ")));
  for (const Notice& notice : s.notices) html += "<dt>Notice<dd>" + escaped(notice.text());
  return html + "</dl>";
}

std::string intervals(std::string_view heading, const std::vector<Coefficient>& all, double interval) {
  if (all.empty()) return {};
  const std::vector<size_t> chosen = choose(all, kMostIntervals);
  std::string html =
      fmt::format("<h2>{}</h2>", heading) +
      fmt::format(
          "<p>In the data's own units. Each bar is the central {:.6g}% interval against zero, on a scale "
          "of its own.",
          100 * interval) +
      selection_note(chosen.size(), all.size()) +
      fmt::format(R"(</p><div class="scroll"><table><tr><th>name<th>mean<th>sd<th>{:.6g}%<th>{:.6g}%<th>P(&gt;0)<th>)",
                  50 * (1 - interval), 50 * (1 + interval));
  for (const size_t j : chosen) {
    const Coefficient& c = all[j];
    const double reach = std::max({-c.lower, c.upper, 1e-300});
    const auto at = [&](double value) { return 110 + 100 * value / reach; };
    html += fmt::format(
        R"(<tr><td>{}<td>{:.4g}<td>{:.3g}<td>{:.4g}<td>{:.4g}<td>{:.3f}<td><svg width="220" height="20" aria-hidden="true"><path d="M110 0V20" stroke="#999"/>)"
        R"(<path d="M{:.1f} 10H{:.1f}" stroke="{colour}" stroke-width="3"/><circle cx="{:.1f}" cy="10" r="4" fill="{colour}"/></svg>)",
        escaped(c.name), c.mean, c.sd, c.lower, c.upper, c.p_positive, at(c.lower), at(c.upper), at(c.median),
        fmt::arg("colour", c.lower > 0 || c.upper < 0 ? kColours[0] : kGrey));
  }
  return html + "</table></div>";
}

std::string methods_section(const Summary& summary) {
  std::string html = "<h2>Methods</h2><details><summary>The priors, knots and reference levels</summary><dl>";
  for (const auto& [heading, text] : methods_of(summary)) html += fmt::format("<dt>{}<dd>{}", heading, escaped(text));
  return html + "</dl></details>";
}

std::string densities(const Model& model) {
  const std::vector<Coefficient>& all = model.summary().coefficients;
  const std::vector<size_t> chosen = choose(all, kMostDensities);
  std::string html =
      "<h2>Marginal densities</h2><p>The posterior (blue), and where there is one the Laplace fit (orange, dashed) and "
      "the prior (grey)." +
      selection_note(chosen.size(), all.size()) + "</p>";
  for (const size_t j : chosen) {
    const Marginal m = model.marginal(j);
    Plot plot(
        {"", m.x.front(), m.x.back()},
        {"", 0, 1.08 * std::max(std::ranges::max(m.posterior), m.laplace.empty() ? 0 : std::ranges::max(m.laplace)),
         false, false},
        235, 150);
    plot.band(m.x, std::vector<double>(m.x.size()), m.posterior, kColours[0]);
    plot.line(m.x, m.prior, kGrey);
    plot.line(m.x, m.posterior, kColours[0]);
    plot.line(m.x, m.laplace, kColours[1], true);
    html += fmt::format("<figure><figcaption>{}</figcaption>{}</figure>", escaped(all[j].name), plot.svg(all[j].name));
  }
  return html;
}

std::string weight_tail(const Model& model) {
  const Summary& summary = model.summary();
  const std::string heading = "<h2>The weights' tail</h2><p>";
  if (summary.method == "smc" || summary.method == "laplace" || std::isnan(summary.log_evidence_laplace))
    return summary.pareto_k ? "" : heading + "This method's draws have equal weights.</p>";
  std::vector<double> weights(model.weights().begin(), model.weights().end());
  std::ranges::sort(weights, std::greater());
  const auto count = static_cast<double>(weights.size());
  std::vector<double> ranks;
  std::vector<double> sizes;
  for (size_t rank = 1; 2 * rank <= weights.size() + 1; rank += 1 + rank / 20) {
    ranks.push_back(static_cast<double>(rank));
    sizes.push_back(std::max(weights[rank - 1] * count, 1e-6));
  }
  // A tail with k = 0.7 through the same cutoff.
  const double cutoff = std::min(ranks.back(), 3 * std::sqrt(count));
  const double at_cutoff = std::max(weights[static_cast<size_t>(cutoff) - 1] * count, 1e-6);
  const double limit = at_cutoff * std::pow(cutoff, 0.7);
  Plot plot({"rank", 1, std::max(ranks.back(), 2.0), true},
            {"weight over the mean", sizes.back() / 1.5, 1.5 * std::max(sizes[0], limit), true}, 560, 320);
  plot.line(std::array{1.0, cutoff}, std::array{limit, at_cutoff}, kColours[1], true);
  plot.line(ranks, sizes, kColours[0]);
  return heading +
         "The largest weights, after smoothing. A tail as steep as the dashed line, a power law with k = 0.7, cannot "
         "be trusted.</p>" +
         plot.svg("The largest weights by rank");
}

}  // namespace

ExitStatus run_report(Arguments& arguments, Terminal& terminal) {
  const Model model = Model::load(arguments.models[0]);
  GuardedFile file(arguments.output.path, arguments.inputs());
  const double interval = arguments.interval();
  const Summary summary = model.summarise(interval);
  const std::string title = escaped(fmt::format("P({}), by logis", event_of(summary)));
  std::string html = fmt::format("{}<title>{}</title></head><body><h1>{}</h1>{}{}{}{}{}{}", kHead, title, title,
                                 overview(summary), intervals("Coefficients", summary.coefficients, interval),
                                 intervals("Learnt scales", summary.hyperparameters, interval),
                                 groupings_section(model, interval), densities(model), weight_tail(model));
  if (!arguments.data.paths.empty()) {
    const Table table = read_for_model(model, arguments.data, false, arguments.compute(), terminal);
    const Predictor predictor(model, Terminal::warn_of_fallback(terminal.watch(arguments.compute())));
    const Predictions predictions = predictor.predict(table);
    const std::string calibration = calibration_section(predictions);
    report_rows(predictions.notices, terminal);
    if (calibration.empty())
      terminal.notice("no calibration curve: the data have no outcomes in " + quote(summary.target));
    html += effects_section(model, table, predictions, interval, Terminal::warn_of_fallback(arguments.compute())) +
            calibration + predictive_check_section(model, predictor, table, predictions, interval) +
            predictive_section(model, predictor, table, predictions, interval);
  }
  file.write(html + methods_section(summary) + "</body></html>\n");
  file.commit();
  return status_of(model, arguments.models[0], terminal);
}

}  // namespace logis::cli
