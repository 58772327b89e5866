#include "host/design/terms.hpp"

#include <algorithm>
#include <utility>

#include "host/base/messages.hpp"
#include "host/design/levels.hpp"

namespace logis::host {
namespace {

using CandidateKey = std::pair<std::string, bool>;  // the column, and whether it must be a category

CandidateKey key_of(const Roles& roles, const Formula::Atom& atom, const std::string& column) {
  return {column, atom.kind == BasisKind::levels || roles.categorical.contains(column)};
}

/// Numbers the candidates in the order of their first use.
std::map<CandidateKey, size_t> number_candidates(const Roles& roles) {
  std::map<CandidateKey, size_t> numbers;
  for (const std::vector<size_t>& term : roles.formula.all_terms()) {
    for (const size_t a : term) {
      const Formula::Atom& atom = roles.formula.atoms[a];
      for (const std::string& column : atom.columns()) numbers.try_emplace(key_of(roles, atom, column), numbers.size());
    }
  }
  return numbers;
}

class Builder {
 public:
  Builder(const Roles& roles, const std::vector<Candidate>& candidates, Encoding& encoding)
      : roles_(roles), candidates_(candidates), numbers_(number_candidates(roles)), encoding_(encoding) {}

  /// Those of the coefficients also gain the indicators of missing cells.
  std::vector<Term> code(const std::vector<std::vector<size_t>>& terms, bool has_constant, bool is_varying) {
    terms_with_.clear();
    has_constant_ = has_constant;
    std::vector<Term> coded;
    for (const std::vector<size_t>& atoms : terms) add(atoms, is_varying, coded);
    return coded;
  }

  size_t basis_of(size_t a) {
    const auto [entry, is_new] = bases_.try_emplace(a, encoding_.bases.size());
    if (!is_new) return entry->second;
    const Formula::Atom& atom = roles_.formula.atoms[a];
    Basis basis{atom.kind, atom.label, {}, atom.size, atom.parameters};
    for (const Expression& argument : atom.arguments) {
      const size_t variable = variable_of(atom, columns_in(argument)[0]);
      if (atom.is_column() && atom.key.empty() && encoding_.variables[variable].type == ColumnType::text)
        basis.kind = BasisKind::levels;
      const Expression expression = basis.kind == BasisKind::levels ? argument : resolved(atom, argument);
      basis.inputs.push_back({variable, argument.size() == 1 ? Expression{} : expression});
    }
    encoding_.bases.push_back(basis);
    return entry->second;
  }

 private:
  void add(const std::vector<size_t>& atoms, bool is_varying, std::vector<Term>& coded) {
    if (std::ranges::any_of(atoms, [&](size_t a) { return is_left_out(roles_.formula.atoms[a]); })) return;
    const size_t first_new_variable = encoding_.variables.size();
    Term term;
    for (const size_t a : atoms) {
      Factor& factor = term.emplace_back(Factor{basis_of(a)});
      const size_t levels = encoding_.level_count(encoding_.bases[factor.basis]);
      if (levels == 0) continue;
      // As in R: a category loses its reference level only if an earlier term holds the rest of this one, and with no
      // intercept the first that would lose it does not.
      std::vector<size_t> rest = atoms;
      std::erase(rest, a);
      const auto holds_rest = [&](const std::vector<size_t>* earlier) { return std::ranges::includes(*earlier, rest); };
      const bool has_margin = rest.empty() || std::ranges::any_of(terms_with_[rest[0]], holds_rest);
      factor.all_levels = !has_margin || !std::exchange(has_constant_, true) || levels == 1;
    }
    for (const size_t a : atoms) terms_with_[a].push_back(&atoms);
    coded.push_back(term);
    for (size_t v = first_new_variable; v < encoding_.variables.size(); ++v) {
      if (!needs_indicator_[v] || is_varying) continue;
      coded.push_back({{encoding_.bases.size()}});
      encoding_.bases.push_back({BasisKind::is_missing, encoding_.variables[v].column, {{v}}});
    }
  }

  size_t candidate_of(const Formula::Atom& atom, const std::string& column) const {
    return numbers_.at(key_of(roles_, atom, column));
  }

  bool is_left_out(const Formula::Atom& atom) const {
    return std::ranges::any_of(atom.columns(), [&](const std::string& column) {
      return candidates_[candidate_of(atom, column)].left_out != Candidate::no;
    });
  }

  size_t variable_of(const Formula::Atom& atom, const std::string& column) {
    const size_t c = candidate_of(atom, column);
    const Variable& variable = candidates_[c].variable;
    const auto [place, is_new] = variables_.try_emplace(c, encoding_.variables.size());
    if (is_new) {
      encoding_.variables.push_back(variable);
      needs_indicator_.push_back(encoding_.impute && candidates_[c].has_missing && variable.type != ColumnType::text);
    }
    return place->second;
  }

  /// Each label becomes its level's own spelling.
  Expression resolved(const Formula::Atom& atom, Expression expression) {
    const auto variable = [&](const std::string& column) -> const Variable& {
      return encoding_.variables[variable_of(atom, column)];
    };
    resolve_labels(
        expression, [&](const std::string& column) { return variable(column).type == ColumnType::text; }, atom.label);
    for (Operation& step : expression) {
      if (step.kind != Operation::is_level) continue;
      if (is_map(atom.kind) || std::ranges::count(expression, Operation::scale, &Operation::kind) > 0)
        refuse("{} learns from numbers alone, so it cannot use the category {}", quote(atom.label), quote(step.name));
      step.label = find_level(variable(step.name), step.label, quote(atom.label));
    }
    return expression;
  }

  const Roles& roles_;
  const std::vector<Candidate>& candidates_;
  std::map<CandidateKey, size_t> numbers_;
  Encoding& encoding_;
  std::map<size_t, std::vector<const std::vector<size_t>*>> terms_with_;  ///< So far, by atom.
  bool has_constant_ = true;
  std::map<size_t, size_t> bases_;      ///< By atom.
  std::map<size_t, size_t> variables_;  ///< By candidate.
  std::vector<bool> needs_indicator_;
};

void add_varying_part(const Formula::Varying& written, VaryingPart part, Encoding& encoding) {
  if (encoding.effect_count(part) == 0) refuse("{} has no effect that varies", quote(written.text));
  const auto same = std::ranges::find_if(encoding.groupings, [&](const Grouping& grouping) {
    return std::ranges::is_permutation(grouping.columns, written.columns);
  });
  Grouping& grouping =
      same == encoding.groupings.end() ? encoding.groupings.emplace_back(Grouping{written.columns}) : *same;
  grouping.parts.push_back(std::move(part));
  if (encoding.effect_count(grouping) > kMaxEffects)
    refuse("with {}, a level would have more than {} effects, which is the limit", quote(written.text), kMaxEffects);
  std::set<std::string> seen;
  for (const std::string& effect : encoding.effect_names(grouping)) {
    if (!seen.insert(effect).second)
      refuse("{} gives {} the effect {} a second time{}", quote(written.text), quote(grouping.name()), quote(effect),
             effect == kInterceptName ? "; start it with 0 +, or put the slopes in one term" : "");
  }
}

}  // namespace

std::vector<Candidate> list_candidates(const Roles& roles) {
  const std::map<CandidateKey, size_t> numbers = number_candidates(roles);
  std::vector<Candidate> candidates(numbers.size());
  for (const auto& [key, number] : numbers)
    candidates[number] = {{key.first, key.second ? ColumnType::text : ColumnType::number}, key.second};
  for (const Formula::Atom& atom : roles.formula.atoms) {
    for (const std::string& column : atom.columns()) {
      const auto found = numbers.find(key_of(roles, atom, column));
      if (found != numbers.end()) candidates[found->second].named |= atom.named;
    }
  }
  return candidates;
}

Encoding build_terms(const Roles& roles, const std::vector<Candidate>& candidates, bool intercept, bool impute) {
  Encoding encoding{intercept, impute, roles.outcome};
  Builder builder(roles, candidates, encoding);
  encoding.terms = builder.code(roles.formula.terms, roles.formula.intercept, false);
  for (const Formula::Varying& part : roles.formula.varying)
    add_varying_part(part, {part.intercept, part.is_correlated, builder.code(part.terms, part.intercept, true)},
                     encoding);
  for (const size_t atom : roles.formula.offsets) encoding.offsets.push_back(builder.basis_of(atom));
  const double count = encoding.coefficient_count();
  if (count < 1) refuse("the model has no coefficients: no intercept, and no column to use");
  if (count > kMaxCoefficients) {
    const Term& widest =
        *std::ranges::max_element(encoding.terms, {}, [&](const Term& term) { return encoding.width(term); });
    refuse("the model would have {:.0f} coefficients, and the limit is {}; the term with {} alone makes {:.0f}", count,
           kMaxCoefficients, quote(encoding.bases[widest[0].basis].label), encoding.width(widest));
  }
  return encoding;
}

}  // namespace logis::host
