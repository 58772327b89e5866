#include "host/design/learning.hpp"

#include <algorithm>
#include <numeric>

#include "host/base/algebra.hpp"
#include "host/base/messages.hpp"
#include "host/design/centring.hpp"
#include "host/design/design.hpp"
#include "host/design/groupings.hpp"

namespace logis::host {
namespace {

constexpr size_t kRowsForMaps = 65536;  // enough to place knots and centres
constexpr size_t kLongestCulpritList = 600;
constexpr size_t kLeastRowsWithTotal = 4;  // with fewer, a row may be the sum of the others by chance

SummariseValues values_to_summarise(const TypedColumns& typed, bool impute) {
  SummariseValues request{.sample_step = typed.rows / kRowsForMaps | 1U};
  std::set<std::string> mapped;
  for (const std::vector<size_t>& term : typed.roles.formula.all_terms()) {
    for (const size_t a : term) {
      const Formula::Atom& atom = typed.roles.formula.atoms[a];
      const bool scales = std::ranges::count(atom.arguments[0], Operation::scale, &Operation::kind) > 0;
      if (!is_map(atom.kind) && term.size() == 1 && !scales) continue;
      for (const std::string& column : atom.columns()) mapped.insert(column);
    }
  }
  for (const Candidate& candidate : typed.candidates) {
    const std::string& name = candidate.variable.column;
    SummariseValues::What what = impute ? SummariseValues::variety_and_mean : SummariseValues::variety;
    if (candidate.variable.type == ColumnType::text) what = SummariseValues::levels;
    if (candidate.left_out != Candidate::no) what = SummariseValues::nothing;
    request.columns.emplace_back(name, what);
    if (what >= SummariseValues::variety && mapped.contains(name)) request.sampled.push_back(name);
  }
  for (const Formula::Varying& part : typed.roles.formula.varying) request.groupings.push_back(part.columns);
  return request;
}

/// Throws if too few are left.
void report_dropped_rows(const TypedColumns& typed, const DroppedRows& dropped, std::vector<Notice>& notices) {
  const auto add = [&](size_t count, const std::string& name, std::string_view state) {
    if (count > 0)
      notices.push_back(
          notice(NoticeCode::rows_left_out, "{} left out: {} is {}", count_of(count, "row"), printable(name), state));
  };
  const std::vector<std::string>& required = typed.filter.required;
  std::string culprits;
  for (size_t k = 0; k < required.size(); ++k) {
    add(dropped.missing[k], required[k], "missing");
    if (dropped.missing[k] > 0 && culprits.size() < kLongestCulpritList)
      culprits += fmt::format("{}{} in {}", culprits.empty() ? "" : ", ", quote(required[k]), dropped.missing[k]);
  }
  add(dropped.zero[0], typed.roles.outcome.trials, "zero");
  add(dropped.zero[1], typed.roles.outcome.weights, "zero");
  if (2 * dropped.with_missing > typed.rows) {
    refuse("{} of {} rows have a missing cell ({}); {} the worst columns, or keep the rows with {}",
           dropped.with_missing, typed.rows, culprits, option("drop"), option("missing", "indicator"));
  }
  if (dropped.total == typed.rows) refuse("there are no rows to fit: every weight or number of trials is zero");
}

void report_columns_left_out(const std::vector<Candidate>& candidates, std::vector<Notice>& notices) {
  constexpr NoticeCode kCode = NoticeCode::columns_left_out;
  std::vector<std::string> constant;
  std::vector<std::string> identifiers;
  for (const Candidate& candidate : candidates) {
    const std::string& name = candidate.variable.column;
    if (candidate.left_out == Candidate::no) continue;
    (candidate.left_out == Candidate::constant ? constant : identifiers).push_back(name);
  }
  if (!constant.empty()) notices.push_back(notice(kCode, "left out as constant: {}", quote_list(constant)));
  if (identifiers.empty()) return;
  notices.push_back(notice(kCode, "left out as an identifier: {}; to use one, name it in {} or {}",
                           quote_list(identifiers), option("features"), option("categorical")));
}

/// Takes a variable's levels or mean from the rows that are left.
void learn_variable(Candidate& candidate, ColumnValues values, size_t rows, const TableOptions& options, bool intercept,
                    std::vector<Notice>& notices) {
  Variable& variable = candidate.variable;
  if (variable.type == ColumnType::text) {
    choose_levels(variable, std::move(values.counts), options, notices);
    if (variable.levels.size() == 1 && intercept) candidate.left_out = Candidate::constant;
    return;
  }
  variable.mean = values.mean;
  variable.range = values.spread.range();
  candidate.has_missing = values.cells.filled < rows;
  const bool acts_as_intercept = !intercept && values.cells.first_number != 0;
  if (!candidate.named && !values.cells.varies && !candidate.has_missing && !acts_as_intercept)
    candidate.left_out = Candidate::constant;
}

void require_no_total_row(const ValueSummary& values, const Outcome& outcome, const std::vector<std::string>& names) {
  const TrialTotals& found = values.totals;
  if (values.rows < kLeastRowsWithTotal || found.successes == 0 || 2 * found.its_trials != found.trials ||
      2 * found.its_successes != found.successes)
    return;
  refuse(
      "row {} looks like a total: its {} and {} are the sums of all the others'. Remove it, whatever its {} says; if "
      "it is data, split it in two",
      found.largest_row, quote(outcome.column), quote(outcome.trials), quote(names[0]));
}

void learn_groupings(Encoding& encoding, const TypedColumns& typed, ValueSummary& values) {
  const std::vector<Formula::Varying>& written = typed.roles.formula.varying;
  for (Grouping& grouping : encoding.groupings) {
    const auto first = std::ranges::find(written, grouping.columns, &Formula::Varying::columns);
    grouping.levels = std::move(values.group_levels[static_cast<size_t>(first - written.begin())]);
    if (grouping.levels.size() < 2)
      refuse("in {}, {} has only one level, so nothing can vary; remove the term", quote(first->text),
             quote(grouping.name()));
    if (grouping.levels.size() > kMaxLevels)
      refuse("in {}, {} has {} levels, and the limit is {}", quote(first->text), quote(grouping.name()),
             grouping.levels.size(), kMaxLevels);
    for (const auto& [column, keeps_na] : typed.filter.categories)
      grouping.keeps_na |= keeps_na && std::ranges::count(grouping.columns, column) > 0;
  }
}

/// As R's scale() does.
void learn_scalings(Expression& expression, Design& sample, std::span<const double> frequencies,
                    const std::string& label) {
  for (size_t k = 0; k < expression.size(); ++k) {
    Operation& step = expression[k];
    if (step.kind != Operation::scale) continue;
    const std::vector<double> values = evaluate(std::span(expression).first(k), sample.cells());
    const Eigen::ArrayXd x = to_vector(values);
    const Eigen::ArrayXd weights =
        x.isFinite().select(to_vector(frequencies).array(), 0);  // the rest are refused later
    const auto sum_of = [&](const Eigen::ArrayXd& terms) { return (weights > 0).select(weights * terms, 0).sum(); };
    if (std::isnan(step.value)) step.value = sum_of(x) / weights.sum();
    if (std::isnan(step.divisor))
      step.divisor = std::sqrt(sum_of((x - step.value).square()) / std::max(weights.sum() - 1, weights.sum() / 2));
    if (!(std::fabs(step.divisor) > 0 && std::isfinite(step.divisor)))
      refuse("{} has nothing to scale by, as its values do not vary", quote(label));
  }
}

void learn_maps(Encoding& encoding, const std::vector<std::string>& sampled, ValueSummary& values,
                bool centres_products) {
  Table sample{values.sample_rows.size()};
  for (size_t k = 0; k < sampled.size(); ++k)
    sample.columns.push_back({sampled[k], ColumnType::number, std::move(values.sample[k])});
  Design design(sample, encoding, kFittingRules, {0, values.sample_rows});
  for (Basis& basis : encoding.bases) {
    for (Input& input : basis.inputs) learn_scalings(input.expression, design, values.sample_frequencies, basis.label);
    if (!is_map(basis.kind)) continue;
    if (sample.rows == 0) refuse("too few rows are left to learn {}", quote(basis.label));
    learn_map(basis, design.inputs(basis), values.sample_frequencies);
  }
  if (!centres_products || sample.rows == 0) return;
  const std::vector<double>& frequencies = values.sample_frequencies;
  centre_products(encoding, [&](const Basis& basis) {
    if (std::ranges::count(basis.inputs[0].expression, Operation::is_level, &Operation::kind) > 0) return 0.0;
    return std::inner_product(frequencies.begin(), frequencies.end(), design.inputs(basis)[0].begin(), 0.0) /
           std::accumulate(frequencies.begin(), frequencies.end(), 0.0);
  });
}

}  // namespace

LearntEncoding learn_encoding(TableSource& table, TypedColumns typed, const TableOptions& options, bool intercept,
                              bool centres_products) {
  intercept = intercept && typed.roles.formula.intercept;
  const bool impute = options.missing == Missing::indicator;
  SummariseValues request = values_to_summarise(typed, impute);
  table.filter(typed.filter);
  if (typed.roles.outcome.has_survey_weights) {
    const auto [sum, squares] = table.summarise_values({}).weight_sums;
    typed.roles.outcome.weight_scale = request.weight_scale = sum > 0 ? sum / squares : 1;
  }
  ValueSummary values = table.summarise_values(request);

  std::vector<Notice> notices;
  if (!typed.roles.row_names.empty()) notices.push_back({NoticeCode::columns_left_out, "the row names are left out"});
  report_dropped_rows(typed, values.dropped, notices);
  require_no_total_row(values, typed.roles.outcome, table.names());
  // Dropping rows may have taken a class with it.
  Outcome& outcome = typed.roles.outcome;
  if (outcome.trials.empty() && !options.positive && values.labels.distinct.size() < 2)
    outcome.derived.empty()
        ? choose_labels(outcome, values.labels, {})
        : refuse("the outcome {} is {} in every row", quote(outcome.column), values.labels.distinct.at(0).text);

  std::vector<Notice> about_levels;
  TableOptions for_levels = options;
  for_levels.references.merge(typed.roles.formula.references);
  for (size_t c = 0; c < typed.candidates.size(); ++c) {
    if (request.columns[c].second != SummariseValues::nothing)
      learn_variable(typed.candidates[c], std::move(values.columns[c]), values.rows, for_levels, intercept,
                     about_levels);
  }
  report_columns_left_out(typed.candidates, notices);
  append(notices, about_levels);

  Encoding encoding = build_terms(typed.roles, typed.candidates, intercept, impute);
  learn_groupings(encoding, typed, values);
  learn_maps(encoding, request.sampled, values, centres_products);
  for (const auto& [name, reading] : typed.filter.conversions) encoding.notations[name] = reading.notation;
  encoding.missing_markers = typed.spelling.missing_markers;
  encoding.table_columns = table.names();
  return {std::move(encoding), values.rows, values.dropped.total, std::move(notices)};
}

}  // namespace logis::host
