#include "logis/model.hpp"

#include <algorithm>
#include <utility>

#include "host/base/messages.hpp"
#include "host/design/design.hpp"
#include "host/posterior/coefficients.hpp"
#include "host/posterior/equal_draws.hpp"
#include "logis/devices.hpp"
#include "logis/predictor.hpp"

namespace logis {
namespace {

/// These draws, in the data's own units.
Draws draws_at(const ModelState& state, const std::vector<size_t>& chosen, std::vector<double> weights,
               bool with_group_effects) {
  Draws draws{{}, std::move(weights)};
  const auto write_to = [&](std::vector<double>& values, host::Index width) {
    values.resize(chosen.size() * host::to_size(width));
    return [&values, &chosen, width](size_t j, const host::Vector& column) {
      for (size_t s = 0; s < chosen.size(); ++s)
        values[s * host::to_size(width) + j] = column[host::to_index(chosen[s])];
    };
  };
  const auto write_coefficient = write_to(draws.values, state.sample.centre.size());
  for (host::Index j = 0; j < state.sample.centre.size(); ++j) write_coefficient(host::to_size(j), state.values_of(j));
  if (!state.multilevel) return draws;
  const host::Matrix reported = state.reported_hyperparameters();
  const auto write_hyperparameter = write_to(draws.hyperparameters, reported.cols());
  for (host::Index k = 0; k < reported.cols(); ++k) write_hyperparameter(host::to_size(k), reported.col(k));
  if (with_group_effects) state.for_each_effect(1, write_to(draws.group_effects, state.multilevel->centre.size()));
  return draws;
}

}  // namespace

const Summary& Model::summary() const { return state_->summary; }

Summary Model::summarise(double interval, const std::vector<std::string>& contrasts) const {
  validate(PredictOptions{interval});
  Summary own = summary();
  for (const std::string& text : contrasts) own.contrasts.push_back(contrast(text, interval));
  if (std::exchange(own.interval, interval) == interval) return own;
  // The rest stays, since it may come from more draws than were kept.
  const auto set_ends = [](Coefficient& each, const Coefficient& found) {
    std::tie(each.lower, each.upper) = std::tie(found.lower, found.upper);
  };
  const std::vector<Coefficient> found =
      host::summarise_coefficients(*state_, state_->encoding.coefficient_names(), thread_count(0), interval);
  for (size_t j = 0; j < found.size(); ++j) set_ends(own.coefficients[j], found[j]);
  const host::Matrix reported = state_->reported_hyperparameters();
  for (host::Index k = 0; Coefficient & each : own.hyperparameters)
    set_ends(each, host::summarise_values("", state_->sample, reported.col(k++), interval));
  return own;
}

const std::string& Model::offset_column() const { return state_->encoding.outcome.offset; }

std::span<const double> Model::weights() const { return host::span_of(state_->sample.weights); }

Column Model::values_of(const Table& table, const std::string& name) const {
  const std::vector<host::Variable>& variables = state_->encoding.variables;
  const auto variable = std::ranges::find(variables, name, &host::Variable::column);
  if (variable == variables.end()) host::refuse("the model has no column {}", quote(name));
  if (variable->type == ColumnType::text) return {name, ColumnType::text, {}, {}, variable->levels};
  host::require_shape(table);
  host::Design design(table, state_->encoding, {}, {table.first_row});
  return {name, variable->type, host::to_std(design.numbers(name, variable->type))};
}

std::vector<std::string> Model::levels_of(const std::string& column) const {
  for (const host::Variable& variable : state_->encoding.variables) {
    if (variable.column == column && variable.type == ColumnType::text) return variable.levels;
  }
  return {};
}

Column Model::as_written(Column values) const {
  const auto notation = state_->encoding.notations.find(values.name);
  if (values.type == ColumnType::text || notation == state_->encoding.notations.end()) return values;
  return host::as_written(std::move(values), notation->second);
}

Model Model::with_extra(const std::string& name, std::string bytes) const {
  auto copy = std::make_shared<ModelState>(*state_);
  copy->extra_sections[std::string(host::kExtraPrefix) + name] = std::move(bytes);
  return Model(std::move(copy));
}

std::optional<std::string> Model::extra(const std::string& name) const {
  const auto found = state_->extra_sections.find(std::string(host::kExtraPrefix) + name);
  return found == state_->extra_sections.end() ? std::nullopt : std::optional(found->second);
}

Draws Model::draws(bool with_group_effects) const {
  std::vector<size_t> all(host::to_size(state_->sample.count()));
  for (size_t s = 0; s < all.size(); ++s) all[s] = s;
  return draws_at(*state_, all, host::to_std(weights()), with_group_effects);
}

Draws Model::equal_draws(size_t count, std::uint64_t seed, bool with_group_effects) const {
  const std::vector<size_t> chosen = host::choose_equal_draws(*state_, count, seed);
  return draws_at(*state_, chosen, std::vector<double>(chosen.size(), 1 / static_cast<double>(chosen.size())),
                  with_group_effects);
}

std::vector<std::string> Model::role_columns() const {
  const host::Outcome& outcome = state_->encoding.outcome;
  std::vector<std::string> names = outcome.source_columns();
  if (!outcome.offset.empty()) names.push_back(outcome.offset);
  return names;
}

const std::vector<std::string>& Model::table_columns() const { return state_->encoding.table_columns; }

std::vector<std::string> Model::columns() const { return state_->encoding.columns(); }

std::vector<std::string> Model::term_columns() const { return state_->encoding.term_columns(); }

bool Model::takes_plain_numbers() const {
  const host::Encoding& encoding = state_->encoding;
  const std::vector<std::string> names = encoding.coefficient_names();
  return std::ranges::equal(std::span(names).subspan(encoding.intercept ? 1 : 0), columns()) &&
         !encoding.missing_markers && encoding.groupings.empty() && encoding.offsets.empty() &&
         std::ranges::none_of(encoding.notations,
                              [](const auto& each) { return !each.second.unit.value_or("").empty(); }) &&
         std::ranges::all_of(encoding.variables,
                             [](const host::Variable& each) { return each.type == ColumnType::number; });
}

std::vector<ColumnNeed> Model::column_needs(const std::vector<std::string>& names) const {
  const host::Encoding& encoding = state_->encoding;
  const host::ColumnIndex index = encoding.index_in(names);
  std::vector<ColumnNeed> needs(names.size(), ColumnNeed::none);
  for (const std::string& name : encoding.outcome.source_columns()) {
    if (index.has_one(name)) needs[index(name)] = ColumnNeed::values;
  }
  for (const host::Grouping& grouping : encoding.groupings) {
    for (const std::string& name : grouping.columns)
      index(name, "the model needs each row's level, or a blank cell for a new one");
  }
  for (const std::string& name : columns()) {
    needs[index(name, name == encoding.outcome.offset ? "the model needs each row's offset"
                                                      : "the model needs a column")] = ColumnNeed::values;
  }
  for (const host::Variable& variable : encoding.variables) {
    if (variable.type == ColumnType::text && !encoding.notations.contains(variable.column))
      needs[index(variable.column)] = ColumnNeed::text;
  }
  for (const host::Grouping& grouping : encoding.groupings) {
    for (const std::string& name : grouping.columns) needs[index(name)] = ColumnNeed::text;
  }
  return needs;
}

}  // namespace logis
