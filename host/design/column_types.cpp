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

/// Those behind the outcome, its trials, weights and offset, unless they are labels.
std::vector<std::string> role_numbers(const Outcome& outcome) {
  std::vector<std::string> names = outcome.source_columns();
  if (outcome.derived.empty() && outcome.trials.empty()) names.erase(names.begin());
  if (!outcome.offset.empty()) names.push_back(outcome.offset);
  return names;
}

/// The candidates' columns, then those, and then the groupings'.
CountCells cells_to_count(const TypedColumns& typed) {
  const Outcome& outcome = typed.roles.outcome;
  CountCells request{outcome.trials.empty() && outcome.derived.empty() ? outcome.column : ""};
  for (const Candidate& candidate : typed.candidates) {
    request.columns.push_back(candidate.variable.column);
    request.count_whole_numbers.push_back(is_named_like_id(candidate));
  }
  append(request.columns, role_numbers(outcome));
  append(request.columns, typed.roles.formula.grouping_columns());
  request.count_whole_numbers.resize(request.columns.size());
  return request;
}

void require_cells(RowFilter& filter, const std::string& name) {
  if (std::ranges::count(filter.required, name) == 0) filter.required.push_back(name);
}

/// Beside blank cells, NA is more likely North America or Namibia than a second way to leave a cell out.
void add_category(const std::string& name, const CellCounts& cells, TypedColumns& typed) {
  typed.filter.categories.emplace_back(name, cells[CellCounts::blank].count > 0 &&
                                                 cells[CellCounts::spelt_na].count > 0 &&
                                                 !typed.spelling.missing_markers);
}

/// Only a comparison may read a category.
void type_role_column(const std::string& name, const CellCounts& cells, TypedColumns& typed) {
  const Outcome& outcome = typed.roles.outcome;
  const bool is_compared =
      !outcome.derived.empty() && outcome.trials.empty() && name != outcome.weights && name != outcome.offset;
  const ColumnType type = !is_compared                                            ? ColumnType::number
                          : cells.is_category && cells.stored == ColumnType::text ? ColumnType::text
                                                                                  : infer_type(cells);
  if (type == ColumnType::text) {
    add_category(name, cells, typed);
  } else {
    typed.filter.conversions[name] = {type, settle_notation(cells, name, {type}, typed.spelling)};
  }
  require_cells(typed.filter, name);
}

bool is_identifier(const Candidate& candidate, const CellCounts& cells, bool has_trials) {
  if (candidate.named) return false;
  if (candidate.variable.type != ColumnType::text)
    return is_named_like_id(candidate) && candidate.variable.type == ColumnType::number &&
           cells.distinct == cells.filled;
  // Rows of trials are often one for each level.
  return (cells.distinct == cells.filled && cells.distinct > 1 && !has_trials) ||
         (cells.distinct > kMostLevelsUnquestioned && 2 * cells.distinct > cells.filled);
}

void classify(Candidate& candidate, const CellCounts& cells, const TableOptions& options, bool intercept,
              TypedColumns& typed) {
  Variable& variable = candidate.variable;
  if (variable.type != ColumnType::text) variable.type = cells.is_category ? ColumnType::text : infer_type(cells);
  const bool is_text = variable.type == ColumnType::text;
  candidate.has_missing = cells.filled < typed.rows || (!is_text && cells[CellCounts::value_marker].count > 0);

  const bool keeps_missing =
      options.missing == Missing::indicator || (is_text && options.missing == Missing::automatic);
  const bool is_informative =
      cells.varies || (cells.filled > 0 && ((candidate.has_missing && keeps_missing) || !intercept));
  RowFilter& filter = typed.filter;
  if (!candidate.named && !is_informative) {
    candidate.left_out = Candidate::constant;
  } else if (is_identifier(candidate, cells, !filter.outcome.trials.empty())) {
    candidate.left_out = Candidate::identifier;
  } else if (is_text) {
    add_category(variable.column, cells, typed);
  } else {
    filter.conversions[variable.column] = {variable.type,
                                           settle_notation(cells, variable.column, {variable.type}, typed.spelling)};
  }
  // A marker that is a number is not seen until its text is read.
  const bool may_lack = candidate.has_missing || typed.spelling.missing_markers;
  if (candidate.left_out == Candidate::no && may_lack && !keeps_missing) require_cells(filter, variable.column);
}

}  // namespace

TypedColumns type_columns(TableSource& table, const TableOptions& options, bool intercept) {
  TypedColumns typed{assign_roles(options, table.names()), {}};
  typed.candidates = list_candidates(typed.roles);
  Outcome& outcome = typed.roles.outcome;
  if (!outcome.trials.empty() && options.positive)
    refuse("{} cannot be combined with {}, where the outcome counts successes", option("positive"), option("trials"));

  const CountCells request = cells_to_count(typed);
  const TableCellCounts found = table.count_cells(request);
  typed.rows = found.rows;
  typed.spelling = found.spelling;
  if (typed.rows == 0) refuse("there are no rows to fit");
  if (!request.labelled.empty()) choose_labels(outcome, found.labels, options.positive);
  typed.filter = {{}, options.missing == Missing::error};
  if (outcome.derived.empty()) typed.filter.required = {outcome.column};
  const size_t first_grouping = request.columns.size() - typed.roles.formula.grouping_columns().size();
  for (size_t k = typed.candidates.size(); k < first_grouping; ++k)
    type_role_column(request.columns[k], found.columns[k], typed);
  for (DerivedColumn& column : outcome.derived) {
    resolve_labels(
        column.expression, [&](const std::string& name) { return !typed.filter.conversions.contains(name); },
        column.name);
    if (outcome.trials.empty()) std::tie(outcome.positive, outcome.negative) = std::pair("true", "false");
  }
  typed.filter.outcome = outcome;
  for (const size_t atom : typed.roles.formula.offsets) {
    for (const std::string& name : typed.roles.formula.atoms[atom].columns()) require_cells(typed.filter, name);
  }
  for (size_t c = 0; c < typed.candidates.size(); ++c)
    classify(typed.candidates[c], found.columns[c], options, intercept && typed.roles.formula.intercept, typed);
  for (size_t k = first_grouping; k < request.columns.size(); ++k) {
    add_category(request.columns[k], found.columns[k], typed);
    if (options.missing != Missing::indicator) require_cells(typed.filter, request.columns[k]);
  }
  return typed;
}

}  // namespace logis::host
