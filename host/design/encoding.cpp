#include "host/design/encoding.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "host/design/feature_maps.hpp"
#include "host/design/groupings.hpp"

namespace logis::host {
namespace {

std::vector<std::string> column_names(const Encoding& encoding, const Factor& factor) {
  const Basis& basis = encoding.bases[factor.basis];
  if (basis.kind == BasisKind::plain && !factor.all_levels) return {basis.label};
  std::vector<std::string> tags{"missing"};
  if (basis.kind == BasisKind::plain) {
    tags = {"false", "true"};
  } else if (basis.kind == BasisKind::levels) {
    const std::vector<std::string>& levels = encoding.variables[basis.inputs[0].variable].levels;
    tags.assign(levels.begin() + (factor.all_levels ? 0 : 1), levels.end());
  } else if (basis.kind == BasisKind::cut) {
    tags = map_tags(basis);
    if (!factor.all_levels) tags.erase(tags.begin());
  } else if (basis.kind != BasisKind::is_missing) {
    tags = map_tags(basis);
  }
  for (std::string& tag : tags) tag = fmt::format("{}[{}]", basis.label, tag);
  return tags;
}

void add_names(const Encoding& encoding, bool intercept, const std::vector<Term>& terms,
               std::vector<std::string>& all) {
  if (intercept) all.emplace_back(kInterceptName);
  for (const Term& term : terms) {
    std::vector<std::string> names = column_names(encoding, term[0]);
    for (size_t f = 1; f < term.size(); ++f) {
      std::vector<std::string> crossed;
      for (const std::string& right : column_names(encoding, term[f])) {
        for (const std::string& left : names) crossed.push_back(fmt::format("{}:{}", left, right));
      }
      names = std::move(crossed);
    }
    all.insert(all.end(), names.begin(), names.end());
  }
}

bool is_consistent_basis(const Encoding& encoding, const Basis& basis) {
  const auto fits = [&](const Input& input) {
    if (input.variable >= encoding.variables.size()) return false;
    if (!input.expression.empty())
      return is_sound(input.expression) && basis.kind != BasisKind::levels && basis.kind != BasisKind::is_missing;
    return (encoding.variables[input.variable].type == ColumnType::text) == (basis.kind == BasisKind::levels);
  };
  const bool takes_many = basis.kind == BasisKind::poly || basis.kind == BasisKind::rbf;
  if (basis.inputs.empty() || (basis.inputs.size() > 1 && !takes_many) || !std::ranges::all_of(basis.inputs, fits))
    return false;
  return !is_map(basis.kind) ||
         (basis.size >= 1 && basis.size <= largest_map_size(basis.kind) && has_sound_parameters(basis));
}

}  // namespace

std::string Grouping::name() const { return fmt::format("{}", fmt::join(columns, ":")); }

std::vector<std::string> Outcome::source_columns() const {
  Expression read;
  for (const DerivedColumn& each : derived) read.insert(read.end(), each.expression.begin(), each.expression.end());
  std::vector<std::string> names = derived.empty() ? std::vector{column, trials} : columns_in(read);
  if (std::ranges::count(names, weights) == 0) names.push_back(weights);
  std::erase(names, "");
  return names;
}

Encoding Encoding::of_numbers(const std::vector<std::string>& names, bool intercept) {
  Encoding encoding{intercept};
  for (size_t j = 0; j < names.size(); ++j) {
    encoding.variables.push_back({names[j]});
    encoding.bases.push_back({BasisKind::plain, names[j], {{j}}});
    encoding.terms.push_back({{j}});
  }
  return encoding;
}

double Encoding::width(const Factor& factor) const {
  const Basis& basis = bases[factor.basis];
  if (level_count(basis) == 0) return is_map(basis.kind) ? map_width(basis) : 1;
  return static_cast<double>(level_count(basis)) - (factor.all_levels ? 0 : 1);
}

size_t Encoding::level_count(const Basis& basis) const {
  const Variable& variable = variables[basis.inputs[0].variable];
  const Expression& expression = basis.inputs[0].expression;
  if (basis.kind == BasisKind::plain)
    return (expression.empty() ? variable.type == ColumnType::boolean : is_logical(expression)) ? 2 : 0;
  return basis.kind == BasisKind::cut ? basis.size : basis.kind == BasisKind::levels ? variable.levels.size() : 0;
}

double Encoding::width(const Term& term) const {
  double product = 1;
  for (const Factor& factor : term) product *= width(factor);
  return product;
}

double Encoding::coefficient_count() const {
  double count = intercept ? 1 : 0;
  for (const Term& term : terms) count += width(term);
  return count;
}

size_t Encoding::first_coefficient(size_t term) const {
  size_t first = intercept ? 1 : 0;
  for (const Term& earlier : std::span(terms).first(term)) first += static_cast<size_t>(width(earlier));
  return first;
}

std::vector<std::string> Encoding::coefficient_names() const {
  std::vector<std::string> all;
  add_names(*this, intercept, terms, all);
  std::map<std::string, size_t> uses{{std::string(kInterceptName), 1}};
  for (std::string& name : std::span(all).subspan(intercept ? 1 : 0)) {
    while (const size_t earlier = uses[name]++) name += fmt::format("#{}", earlier + 1);
  }
  return all;
}

std::vector<std::string> Encoding::effect_names(const Grouping& grouping) const {
  std::vector<std::string> all;
  for (const VaryingPart& part : grouping.parts) add_names(*this, part.intercept, part.terms, all);
  return all;
}

size_t Encoding::effect_count(const VaryingPart& part) const {
  double count = part.intercept ? 1 : 0;
  for (const Term& term : part.terms) count += width(term);
  return static_cast<size_t>(std::min<double>(count, kMaxCoefficients));
}

size_t Encoding::effect_count(const Grouping& grouping) const {
  size_t count = 0;
  for (const VaryingPart& part : grouping.parts) count += effect_count(part);
  return count;
}

std::vector<std::string> Encoding::design_names() const {
  std::vector<std::string> all = coefficient_names();
  for (const Grouping& grouping : groupings) {
    for (const std::string& effect : effect_names(grouping)) all.push_back(effect + " | " + grouping.name());
  }
  for (const Grouping& grouping : groupings) all.push_back(grouping.name());
  if (!groupings.empty()) all.emplace_back("row");
  return all;
}

std::vector<std::string> Encoding::columns_of(const Basis& basis) const {
  Expression all;
  for (const Input& input : basis.inputs) {
    all.push_back({Operation::column, variables[input.variable].column});
    all.insert(all.end(), input.expression.begin(), input.expression.end());
  }
  return columns_in(all);
}

bool Encoding::varies(size_t variable) const {
  const auto uses = [&](const Factor& factor) {
    return std::ranges::count(columns_of(bases[factor.basis]), variables[variable].column) > 0;
  };
  return std::ranges::any_of(groupings, [&](const Grouping& grouping) {
    return std::ranges::any_of(grouping.parts, [&](const VaryingPart& part) {
      return std::ranges::any_of(part.terms, [&](const Term& term) { return std::ranges::any_of(term, uses); });
    });
  });
}

std::vector<std::string> Encoding::columns() const {
  std::vector<std::string> used;
  for (const Variable& variable : variables) used.push_back(variable.column);
  for (const Grouping& grouping : groupings) used.insert(used.end(), grouping.columns.begin(), grouping.columns.end());
  if (!outcome.offset.empty()) used.push_back(outcome.offset);
  std::set<std::string_view> left(used.begin(), used.end());
  std::vector<std::string> ordered;
  for (const std::span<const std::string> names : {std::span(table_columns), std::span<const std::string>(used)})
    std::ranges::copy_if(names, std::back_inserter(ordered),
                         [&](const std::string& name) { return left.erase(name) > 0; });
  return ordered;
}

std::vector<std::string> Encoding::term_columns() const {
  std::set<std::string> read;
  for (size_t b = 0; b < bases.size(); ++b) {
    if (std::ranges::count(offsets, b) > 0) continue;
    for (const std::string& name : columns_of(bases[b])) read.insert(name);
  }
  std::vector<std::string> names = columns();
  std::erase_if(names, [&](const std::string& name) { return !read.contains(name); });
  return names;
}

ColumnIndex Encoding::index_in(std::vector<std::string> names) const {
  // No other column of the fit's table may stand in for one that is absent.
  std::vector<std::string> wanted = columns();
  wanted.insert(wanted.end(), table_columns.begin(), table_columns.end());
  for (const std::string& name : outcome.source_columns()) wanted.push_back(name);
  std::erase(wanted, "");
  return ColumnIndex(std::move(names), wanted);
}

bool Encoding::is_consistent() const {
  const auto sound_variable = [](const Variable& variable) {
    return (variable.type == ColumnType::text) != variable.levels.empty() &&
           (variable.shares.empty() || variable.shares.size() == variable.levels.size()) &&
           std::ranges::all_of(variable.shares, [](double share) { return share >= 0 && share <= 1; }) &&
           std::max(variable.missing_level, variable.other_level) < std::ssize(variable.levels);
  };
  const auto sound_term = [&](const Term& term) {
    return !term.empty() && std::ranges::all_of(term, [&](const Factor& factor) {
      return factor.basis < bases.size() && (!factor.all_levels || level_count(bases[factor.basis]) > 0);
    }) && width(term) >= 1;
  };
  const auto sound_part = [&](const VaryingPart& part) {
    return std::ranges::all_of(part.terms, sound_term) && effect_count(part) > 0;
  };
  const auto sound_grouping = [&](const Grouping& grouping) {
    return !grouping.category && !grouping.columns.empty() && !grouping.parts.empty() && !grouping.levels.empty() &&
           std::ranges::all_of(grouping.parts, sound_part) && effect_count(grouping) <= kMaxEffects &&
           std::ranges::is_sorted(grouping.levels, comes_before);
  };
  const auto sound_offset = [&](size_t basis) { return basis < bases.size() && bases[basis].kind == BasisKind::plain; };
  return std::ranges::all_of(variables, sound_variable) && std::ranges::all_of(offsets, sound_offset) &&
         std::ranges::all_of(outcome.derived, is_sound, &DerivedColumn::expression) &&
         std::ranges::all_of(bases, [&](const Basis& basis) { return is_consistent_basis(*this, basis); }) &&
         std::ranges::all_of(terms, sound_term) && std::ranges::all_of(groupings, sound_grouping) &&
         coefficient_count() >= 1 && coefficient_count() <= kMaxCoefficients;
}

}  // namespace logis::host
