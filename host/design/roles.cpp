#include "host/design/roles.hpp"

#include <algorithm>

#include "host/base/messages.hpp"

namespace logis {
namespace host {
namespace {

bool is_row_names(const std::string& name, size_t position) {
  return name.starts_with("__index_level_") || (position == 0 && (name.empty() || name == "Unnamed: 0"));
}

Formula plain_formula(const std::vector<std::string>& columns, bool named) {
  Formula formula;
  std::set<std::string_view> seen;
  for (const std::string& column : columns) {
    if (!seen.insert(column).second) continue;
    formula.terms.push_back({formula.atoms.size()});
    formula.atoms.push_back(Formula::Atom::of_column(column, BasisKind::plain, named));
  }
  return formula;
}

void take_computed_outcome(const TableOptions& options, const ColumnIndex& index, Roles& roles) {
  Outcome& outcome = roles.outcome;
  outcome.derived = roles.formula.outcome;
  if (!options.trials.empty() || options.positive)
    refuse("the formula's outcome says what a success is, so it takes no {}",
           option(options.positive ? "positive" : "trials"));
  for (const std::string& column : outcome.source_columns()) index(column, option("formula"));
  for (DerivedColumn& column : outcome.derived) {
    while (column.expression.size() > 1 && index.contains(column.name)) column.name = "(" + column.name + ")";
  }
  outcome.column = outcome.derived[0].name;
  if (outcome.derived.size() > 1) outcome.trials = outcome.derived[1].name;
}

}  // namespace

Roles assign_roles(const TableOptions& options, const std::vector<std::string>& names) {
  if (names.size() > kMaxColumns) refuse("the table has {} columns; the limit is {}", names.size(), kMaxColumns);
  if (!options.features.empty() && !(options.drop.empty() && options.formula.empty())) {
    refuse("{} cannot be combined with {} or {}", host::option("features"), host::option("drop"),
           host::option("formula"));
  }
  if (!(options.pool_below >= 0)) refuse("{} must not be negative", host::option("pool-below"));
  const ColumnIndex index(names);
  const bool is_survey = !options.survey_weights.empty();
  if (is_survey && !options.weights.empty())
    refuse("{} cannot be combined with {}", option("survey-weights"), option("weights"));
  Roles roles{{options.target,
               "",
               "",
               options.trials,
               is_survey ? options.survey_weights : options.weights,
               options.offset,
               {},
               is_survey},
              {},
              {},
              {}};
  std::set<std::string> taken;
  for (const auto& [name, flag] : {std::pair{options.target, option("target")},
                                   {options.trials, option("trials")},
                                   {roles.outcome.weights, option(is_survey ? "survey-weights" : "weights")},
                                   {options.offset, option("offset")}}) {
    if (name.empty()) continue;
    index(name, flag);
    if (!taken.insert(name).second) refuse("{}: column {} already has another role", flag, quote(name));
  }
  for (const std::string& name : options.drop) {
    if (!index.contains(name)) index(name, option("drop"));
    taken.insert(name);
  }
  for (const std::string& name : options.categorical)
    roles.categorical.insert(names[index(name, option("categorical"))]);
  for (const auto& [name, level] : options.references)
    roles.categorical.insert(names[index(name, option("reference"))]);

  std::vector<std::string> others;
  for (size_t j = 0; j < names.size(); ++j) {
    if (!taken.contains(names[j])) (is_row_names(names[j], j) ? roles.row_names : others).push_back(names[j]);
  }
  if (options.formula.empty()) {
    roles.formula = plain_formula(options.features.empty() ? others : options.features, !options.features.empty());
  } else {
    roles.formula = parse_formula(options.formula, others);
  }
  if (!options.features.empty() ||
      (!options.formula.empty() && std::ranges::all_of(roles.formula.atoms, &Formula::Atom::named))) {
    roles.row_names.clear();
  }

  std::string& target = roles.outcome.column;
  if (target.empty()) target = roles.formula.target;
  if (target.empty()) refuse("name the outcome's column with {}{}", host::option("target"), hint(names, ""));
  if (!roles.formula.target.empty() && target != roles.formula.target) {
    refuse("{} is {}, but the formula's outcome is {}", host::option("target"), quote(target),
           quote(roles.formula.target));
  }
  index(target, option("formula"));
  for (const Formula::Atom& atom : roles.formula.atoms) {
    for (const std::string& column : atom.columns()) {
      index(column, atom.named ? option(options.formula.empty() ? "features" : "formula") : "");
      if (column == target) refuse("the outcome {} cannot also be a feature", quote(target));
    }
  }
  for (const Formula::Varying& part : roles.formula.varying) {
    for (const std::string& column : part.columns) {
      index(column, quote(part.text));
      if (column == target) refuse("{}: the outcome cannot also be a grouping", quote(part.text));
    }
  }
  for (const auto& [column, level] : roles.formula.references) {
    if (const auto given = options.references.find(column); given != options.references.end() && given->second != level)
      refuse("{} and {} give {} different reference levels", option("formula"), option("reference"), quote(column));
  }
  if (!roles.formula.outcome.empty()) take_computed_outcome(options, index, roles);
  return roles;
}

}  // namespace host

std::vector<ColumnNeed> column_needs(const TableOptions& options, const std::vector<std::string>& names) {
  const host::Roles roles = host::assign_roles(options, names);
  const host::ColumnIndex index(names);
  std::vector<ColumnNeed> needs(names.size(), ColumnNeed::none);
  const auto need = [&](const std::string& name, ColumnNeed what) {
    needs[index(name)] = std::max(needs[index(name)], what);
  };
  for (const std::string& name : roles.outcome.source_columns()) need(name, ColumnNeed::values);
  if (!options.offset.empty()) need(options.offset, ColumnNeed::values);
  for (const host::Formula::Atom& atom : roles.formula.atoms) {
    for (const std::string& column : atom.columns()) {
      const bool text = atom.kind == host::BasisKind::levels || roles.categorical.contains(column);
      need(column, text ? ColumnNeed::text : ColumnNeed::values);
    }
  }
  for (const std::string& column : roles.formula.grouping_columns()) need(column, ColumnNeed::text);
  return needs;
}

}  // namespace logis
