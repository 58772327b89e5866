#include "host/design/column_types.hpp"

#include <algorithm>

#include "host/base/messages.hpp"

namespace logis::host {
namespace {

constexpr size_t kMostLevelsUnquestioned = 50;  // with more, text whose cells mostly differ is an identifier

bool is_named_like_id(const Candidate& candidate) {
  const std::string& name = candidate.variable.column;
  const std::string lower = lower_case(name);
  return !candidate.named && (lower == "id" || lower.ends_with("_id") || name.ends_with("Id"));
}

/// The candidates' columns, and then those that must be numbers.
CountCells cells_to_count(const TypedColumns& typed) {
  const Outcome& outcome = typed.roles.outcome;
  CountCells request{outcome.trials.empty() ? outcome.column : ""};
  for (const Candidate& candidate : typed.candidates) {
    request.columns.push_back(candidate.variable.column);
    request.count_whole_numbers.push_back(is_named_like_id(candidate));
  }
  for (const std::string& name :
       {outcome.trials.empty() ? "" : outcome.column, outcome.trials, outcome.weights, outcome.offset}) {
    if (!name.empty()) request.columns.push_back(name);
  }
  request.count_whole_numbers.resize(request.columns.size());
  return request;
}

void convert(RowFilter& filter, const std::string& name, const Reading& reading, bool required) {
  filter.conversions.emplace_back(name, reading);
  if (required && std::ranges::count(filter.required, name) == 0) filter.required.push_back(name);
}

void classify(Candidate& candidate, const CellCounts& cells, size_t rows, bool impute, RowFilter& filter) {
  Variable& variable = candidate.variable;
  const Reading reading = variable.type == ColumnType::text || cells.is_category
                              ? Reading{ColumnType::text}
                              : infer_reading(cells, variable.column);
  variable.type = reading.type;
  variable.date_order = reading.spelling.date_order;
  candidate.has_missing = cells.filled < rows;

  const bool is_text = reading.type == ColumnType::text;
  const bool missing_tells = cells.filled > 0 && candidate.has_missing && (is_text || impute);
  if (!candidate.named && !cells.varies && !missing_tells) {
    candidate.left_out = Candidate::constant;
  } else if (!candidate.named && is_text && cells.distinct > kMostLevelsUnquestioned &&
             2 * cells.distinct > cells.filled) {
    candidate.left_out = Candidate::identifier;
    if (2 * cells.as_point_numbers.count < cells.filled) candidate.stray_text = cells.as_point_numbers.text;
  } else if (is_named_like_id(candidate) && reading.type == ColumnType::number && cells.distinct == cells.filled) {
    candidate.left_out = Candidate::identifier;
  } else if (!is_text) {
    convert(filter, variable.column, reading, candidate.has_missing && !impute);
  }
}

}  // namespace

TypedColumns type_columns(TableSource& table, const TableOptions& options) {
  TypedColumns typed{assign_roles(options, table.names()), {}};
  typed.candidates = list_candidates(typed.roles);
  Outcome& outcome = typed.roles.outcome;
  if (!outcome.trials.empty() && options.positive)
    refuse("{} cannot be combined with {}, where the outcome counts successes", option("positive"), option("trials"));

  const CountCells request = cells_to_count(typed);
  const TableCellCounts found = table.count_cells(request);
  typed.rows = found.rows;
  if (typed.rows == 0) refuse("there are no rows to fit");
  if (outcome.trials.empty()) choose_labels(outcome, found.labels, options.positive);
  typed.filter = {outcome, options.missing == Missing::error, {}, {outcome.column}};
  for (size_t k = typed.candidates.size(); k < request.columns.size(); ++k) {
    const std::string& name = request.columns[k];
    convert(typed.filter, name, {ColumnType::number, require_reading(found.columns[k], name, ColumnType::number)},
            true);
  }
  for (size_t c = 0; c < typed.candidates.size(); ++c)
    classify(typed.candidates[c], found.columns[c], typed.rows, options.missing == Missing::indicator, typed.filter);
  return typed;
}

}  // namespace logis::host
