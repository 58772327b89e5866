#include "host/design/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/design/feature_maps.hpp"

namespace logis::host {
namespace {

std::vector<std::string> column_names(const Encoding& encoding, const Factor& factor) {
  const Basis& basis = encoding.bases[factor.basis];
  if (basis.kind == BasisKind::plain) return {basis.label};
  std::vector<std::string> tags{"missing"};
  if (basis.kind == BasisKind::levels) {
    const std::vector<std::string>& levels = encoding.variables[basis.inputs[0].variable].levels;
    tags.assign(levels.begin() + (factor.all_levels ? 0 : 1), levels.end());
  } else if (basis.kind != BasisKind::is_missing) {
    tags = map_tags(basis);
  }
  for (std::string& tag : tags) tag = fmt::format("{}[{}]", basis.label, tag);
  return tags;
}

bool is_consistent_basis(const Encoding& encoding, const Basis& basis) {
  const auto fits = [&](const Input& input) {
    return input.variable < encoding.variables.size() &&
           (encoding.variables[input.variable].type == ColumnType::text) == (basis.kind == BasisKind::levels);
  };
  const bool takes_many = basis.kind == BasisKind::poly || basis.kind == BasisKind::rbf;
  if (basis.inputs.empty() || (basis.inputs.size() > 1 && !takes_many) || !std::ranges::all_of(basis.inputs, fits))
    return false;
  return !is_map(basis.kind) || (basis.size >= 1 && basis.size <= largest_map_size(basis.kind) &&
                                 basis.parameters.size() == map_parameter_count(basis));
}

}  // namespace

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
  if (basis.kind != BasisKind::levels) return is_map(basis.kind) ? map_width(basis) : 1;
  return static_cast<double>(variables[basis.inputs[0].variable].levels.size()) - (factor.all_levels ? 0 : 1);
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

std::vector<std::string> Encoding::coefficient_names() const {
  std::vector<std::string> all;
  if (intercept) all.emplace_back(kInterceptName);
  for (const Term& term : terms) {
    std::vector<std::string> names = column_names(*this, term[0]);
    for (size_t f = 1; f < term.size(); ++f) {
      std::vector<std::string> crossed;
      for (const std::string& right : column_names(*this, term[f])) {
        for (const std::string& left : names) crossed.push_back(fmt::format("{}:{}", left, right));
      }
      names = std::move(crossed);
    }
    all.insert(all.end(), names.begin(), names.end());
  }
  return all;
}

bool Encoding::is_consistent() const {
  const auto sound_variable = [](const Variable& variable) {
    return (variable.type == ColumnType::text) != variable.levels.empty() &&
           std::max(variable.missing_level, variable.other_level) < std::ssize(variable.levels);
  };
  const auto sound_term = [&](const Term& term) {
    return !term.empty() &&
           std::ranges::all_of(term, [&](const Factor& factor) { return factor.basis < bases.size(); }) &&
           width(term) >= 1;
  };
  return std::ranges::all_of(variables, sound_variable) &&
         std::ranges::all_of(bases, [&](const Basis& basis) { return is_consistent_basis(*this, basis); }) &&
         std::ranges::all_of(terms, sound_term) && coefficient_count() >= 1 && coefficient_count() <= kMaxCoefficients;
}

}  // namespace logis::host
