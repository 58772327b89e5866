#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/base/messages.hpp"
#include "logis/model.hpp"

namespace logis {
namespace {

constexpr size_t kWidestName = 60;

size_t characters(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; }));
}

/// With enough digits to show the uncertainty.
std::string number(double value, double sd) {
  const double digits = std::fabs(value) > sd && sd > 0 ? std::floor(std::log10(std::fabs(value) / sd)) : 0;
  return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp(digits + 3, 4.0, 15.0)));
}

std::string coefficient_table(const Summary& summary, const std::vector<Coefficient>& rows, bool odds_ratios) {
  size_t width = 0;
  for (const auto* list : {&summary.coefficients, &summary.hyperparameters, &summary.contrasts}) {
    for (const Coefficient& c : *list) width = std::max(width, std::min(characters(printable(c.name)), kWidestName));
  }
  const auto line = [&](const std::string& name, const std::vector<std::string>& cells) {
    std::string text = name + std::string(width - std::min(width, characters(name)), ' ');
    for (const std::string& cell : cells) text += fmt::format(" {:>11}", cell);
    return text + "\n";
  };
  const std::string lower = fmt::format("{:.6g}%", 50 * (1 - summary.interval));
  const std::string upper = fmt::format("{:.6g}%", 50 * (1 + summary.interval));
  std::string table = odds_ratios ? line("", {"odds ratio", lower, upper, "P(>1)"})
                                  : line("", {"mean", "sd", lower, "median", upper, "mcse", "P(>0)"});
  for (const Coefficient& c : rows) {
    const std::string positive = fmt::format("{:.3f}", c.p_positive);
    const auto ratio = [&](double value) { return number(std::exp(value), std::exp(value) * c.sd); };
    table += odds_ratios ? line(printable(c.name), {ratio(c.median), ratio(c.lower), ratio(c.upper), positive})
                         : line(printable(c.name), {number(c.mean, c.sd), fmt::format("{:.3g}", c.sd),
                                                    number(c.lower, c.sd), number(c.median, c.sd),
                                                    number(c.upper, c.sd), fmt::format("{:.2g}", c.mcse), positive});
  }
  return table;
}

}  // namespace

std::string to_text(const Summary& s, bool odds_ratios, Wording wording) {
  std::string text = s.positive ? fmt::format("P({} = {})", printable(s.target), printable(*s.positive))
                                : fmt::format("P(success), counted by {},", printable(s.target));
  text += fmt::format(" from {} rows", s.rows);
  if (!s.record.weights.empty() && s.observations) {
    text +=
        fmt::format(s.record.has_survey_weights ? fmt::runtime(", whose survey weights count as {:.0f} observations")
                                                : fmt::runtime(", which their weights make {:.10g} observations"),
                    *s.observations);
  }
  for (const GroupingSize& grouping : s.groupings)
    text += fmt::format(", {} levels of {}", grouping.levels, printable(grouping.name));
  text += fmt::format("\n\n{}\n", coefficient_table(s, s.coefficients, odds_ratios));
  if (!s.hyperparameters.empty()) text += coefficient_table(s, s.hyperparameters, false) + "\n";
  if (!s.contrasts.empty()) text += coefficient_table(s, s.contrasts, false) + "\n";
  if (!s.prior_decides.empty()) text += "prior decides " + host::quote_list(s.prior_decides) + "\n";
  text += fmt::format("log evidence  {:.3f}", s.log_evidence);
  if (s.log_evidence_se) text += fmt::format(" +- {:.2g}", *s.log_evidence_se);
  if (s.log_evidence_se && !std::isnan(s.log_evidence_laplace))
    text += fmt::format(" (Laplace: {:.3f})", s.log_evidence_laplace);
  if (s.loo)
    text += fmt::format("\nelpd (LOO)    {:.1f} +- {:.1f}, with {:.1f} effective parameters{}", s.loo->elpd, s.loo->se,
                        s.loo->effective_parameters, s.groupings.empty() ? "" : ", for new rows of the same levels");
  text += printable(fmt::format("method        {}, {} draws: {}", s.method, s.draws, s.reason)).insert(0, "\n");
  text += printable(fmt::format("device        {}, {} kernel, {} precision", s.device, s.kernel, s.precision))
              .insert(0, "\n");
  return text + "\n" + printable(s.fault ? s.fault->text(wording) : s.verdict) + "\n";
}

}  // namespace logis
