#include "host/design/formula.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "host/base/messages.hpp"
#include "host/design/formula_atoms.hpp"

namespace logis::host {
namespace {

using Product = std::vector<size_t>;

constexpr size_t kUsualSmoothSize = 10;
constexpr size_t kMostVaryingParts = 100;
constexpr size_t kMostExpansionSteps = 200 * kMaxCoefficients;

/// Terms in the order of their first mention.
class Terms {
 public:
  void add(const Product& term) {
    if (seen_.insert(term).second) list_.push_back(term);
    if (list_.size() > kMaxCoefficients)
      refuse("{} makes more than {} terms, which is the limit", option("formula"), kMaxCoefficients);
  }
  void add(const Terms& other) {
    for (const Product& term : other.list_) add(term);
  }
  void remove(const Terms& other) {
    for (const Product& term : other.list_) seen_.erase(term);
    std::erase_if(list_, [&](const Product& term) { return other.seen_.contains(term); });
  }
  const std::vector<Product>& list() const { return list_; }

 private:
  std::vector<Product> list_;
  std::set<Product> seen_;
};

// NOLINTBEGIN(misc-no-recursion): a grammar, with its depth bounded
class Parser {
 public:
  Parser(std::string_view text, const std::vector<std::string>& others) : scanner_(text), others_(others) {}

  std::string target() {
    if (scanner_.take("~")) return {};
    FormulaScanner ahead = scanner_;
    if (!ahead.rest().starts_with('(') && !ahead.rest().starts_with('!')) {
      std::string column = ahead.name();
      if (ahead.take("~")) {
        scanner_ = ahead;
        return column;
      }
    }
    std::map<std::string, std::string> unused;
    std::string column = scanner_.rest().starts_with("factor(") ? read_category(scanner_, unused) : computed_outcome();
    if (!scanner_.take("~")) scanner_.fail("'~' after the outcome's name");
    return column;
  }

  Formula parse() && {
    formula_.target = target();
    formula_.terms = sum().list();
    formula_.intercept = intercept_.value_or(true);
    if (!scanner_.is_at_end())
      scanner_.fail(scanner_.rest()[0] == '|' ? "no bar outside brackets; write (1 | g)" : "an operator");
    std::ranges::stable_sort(formula_.terms, {}, &Product::size);
    const std::vector<std::string> groups = formula_.grouping_columns();
    std::erase_if(formula_.terms, [&](const Product& term) {
      return std::ranges::any_of(term, [&](size_t a) {
        return !formula_.atoms[a].named && std::ranges::count(groups, formula_.atoms[a].label) > 0;
      });
    });
    for (const Product& term : formula_.terms) {
      if (term.size() > 1) require_no_smooth(term, "in a product");
    }
    return std::move(formula_);
  }

 private:
  std::string computed_outcome() {
    const FormulaScanner start = scanner_;
    const bool counts = scanner_.take_call("cbind");
    FormulaScanner::Written first = scanner_.expression();
    formula_.outcome = {{first.label, first.expression}};
    if (counts) {
      if (!scanner_.take(",")) scanner_.fail("a comma, as in cbind(successes, failures)");
      const FormulaScanner::Written failures = scanner_.expression();
      scanner_.close();
      const Expression successes = first.expression;
      first.expression.insert(first.expression.end(), failures.expression.begin(), failures.expression.end());
      first.expression.push_back({Operation::add});
      // With cbind(k, n - k) the trials are n, which a table with no outcome can still give.
      Expression rest_of_column{failures.expression[0]};
      rest_of_column.insert(rest_of_column.end(), successes.begin(), successes.end());
      rest_of_column.push_back({Operation::subtract});
      const Operation& total = failures.expression[0];
      formula_.outcome.push_back(
          total.kind == Operation::column && failures.expression == rest_of_column
              ? DerivedColumn{total.name, {total}}
              : DerivedColumn{fmt::format("{} + {}", first.label, failures.label), first.expression});
    }
    outcome_columns_ = columns_in(first.expression);
    if (!counts && first.expression.size() == 1) scanner_.fail("'~' after the outcome's name");
    if (outcome_columns_.empty() || !(counts || is_logical(first.expression)) ||
        std::ranges::count(first.expression, Operation::scale, &Operation::kind) > 0)
      start.fail("an outcome: a column, a comparison such as y > 3, or cbind(successes, failures)");
    return outcome_columns_[0];
  }

  Terms sum() {
    Terms terms;
    bool subtract = scanner_.take("-");
    do {
      const size_t before = lone_parts_.size();
      if (scanner_.take_word("0")) {
        intercept_ = subtract;
      } else if (scanner_.take_word("1")) {
        intercept_ = !subtract;
      } else if (const Terms next = crossing(); subtract) {
        require_no_lone_part(before);
        spend(terms.list().size());
        terms.remove(next);
      } else {
        terms.add(next);
      }
      subtract = scanner_.take("-");
    } while (subtract || scanner_.take("+"));
    return terms;
  }

  Terms crossing() {
    const size_t before = lone_parts_.size();
    Terms terms = nesting();
    while (true) {
      const bool nests = scanner_.take("/");
      if (!nests && !scanner_.take("*")) return terms;
      const Terms right = nesting();
      require_no_lone_part(before);
      const Terms products = interact(nests ? all_together(terms) : terms, right);
      if (!nests) terms.add(right);
      terms.add(products);
    }
  }

  Terms nesting() {
    const size_t before = lone_parts_.size();
    Terms terms = interaction();
    while (scanner_.take("%in%")) {
      terms = interact(terms, all_together(interaction()));
      require_no_lone_part(before);
    }
    return terms;
  }

  Terms interaction() {
    const size_t before = lone_parts_.size();
    Terms terms = power();
    while (scanner_.take(":")) {
      terms = interact(terms, power());
      require_no_lone_part(before);
    }
    return terms;
  }

  Terms power() {
    const Terms base = primary();
    Terms terms = base;
    if (!scanner_.take("^")) return terms;
    if (base.list().size() == 1)
      scanner_.fail("several terms before '^'; for a power of one column, use I(x^2) or poly(x, degree)");
    for (size_t order = scanner_.whole_number(kMaxFormulaDepth); order > 1; --order) terms.add(interact(terms, base));
    return terms;
  }

  Terms primary() {
    if (scanner_.take_bracket()) return bracket();
    if (scanner_.take_call("s")) return smooth();
    Terms terms;
    if (scanner_.take_call("offset")) {
      FormulaScanner::Written written = scanner_.expression();
      scanner_.close();
      const size_t atom = intern({BasisKind::plain,
                                  lone_parts_.emplace_back("offset(" + written.label + ")"),
                                  {std::move(written.expression)},
                                  0,
                                  true,
                                  {},
                                  "offset"});
      if (std::ranges::count(formula_.offsets, atom) == 0) formula_.offsets.push_back(atom);
    } else if (scanner_.take_word(".")) {
      spend(others_.size());
      for (const std::string& column : others_) {
        if ((column != formula_.target || column.empty()) && std::ranges::count(outcome_columns_, column) == 0)
          terms.add(Product{intern(Formula::Atom::of_column(column, BasisKind::plain, false))});
      }
    } else {
      terms.add(Product{intern(read_atom(scanner_, formula_.references))});
    }
    return terms;
  }

  /// Some terms, or varying effects, which add none.
  Terms bracket() {
    const std::string_view start = scanner_.rest();
    const size_t before = lone_parts_.size();
    const std::optional<bool> outer = std::exchange(intercept_, std::nullopt);
    Terms terms = sum();
    if (!scanner_.take("|")) {
      if (!intercept_) intercept_ = outer;
      scanner_.close();
      return terms;
    }
    require_no_lone_part(before);
    Formula::Varying part{{}, std::exchange(intercept_, outer).value_or(true), !scanner_.take("|"), terms.list(), ""};
    std::ranges::stable_sort(part.terms, {}, &Product::size);
    for (const Product& term : part.terms) require_no_smooth(term, "among varying effects");
    const size_t first_added = formula_.varying.size();
    do {
      do {
        std::map<std::string, std::string> unused;
        const std::string column = read_category(scanner_, unused);
        if (std::ranges::count(part.columns, column) == 0) part.columns.push_back(column);
      } while (scanner_.take(":"));
      if (formula_.varying.size() == kMostVaryingParts)
        refuse("{} has more than {} varying terms, which is the limit", option("formula"), kMostVaryingParts);
      formula_.varying.push_back(part);
    } while (scanner_.take("/"));
    if (scanner_.rest().starts_with('+') || scanner_.rest().starts_with('*'))
      scanner_.fail("')'; each grouping has its own bracket, as in (1 | a) + (1 | b)");
    lone_parts_.push_back(fmt::format("({})", start.substr(0, start.size() - scanner_.rest().size())));
    scanner_.close();
    for (Formula::Varying& added : std::span(formula_.varying).subspan(first_added)) added.text = lone_parts_.back();
    return {};
  }

  /// A slope, and a curve around it.
  Terms smooth() {
    const FormulaScanner::Written written = scanner_.expression();
    Formula::Atom curve{BasisKind::smooth, fmt::format("s({})", written.label), {written.expression}, kUsualSmoothSize};
    if (scanner_.take(",")) {
      if (!scanner_.take_keyword("k") && !scanner_.is_at_whole_number())
        scanner_.fail("the number of coefficients, as in s(x, 10); s() takes nothing else");
      curve.size = scanner_.whole_number(kMostMapColumns);
    }
    scanner_.close();
    Terms terms;
    terms.add(Product{intern({BasisKind::plain, written.label, {written.expression}})});
    const size_t index = intern(curve);
    if (formula_.atoms[index].size != curve.size)
      refuse("{} has {} in two sizes", option("formula"), quote(curve.label));
    terms.add(Product{index});
    return terms;
  }

  void require_no_smooth(const Product& term, std::string_view place) const {
    for (const size_t a : term) {
      if (formula_.atoms[a].kind == BasisKind::smooth)
        refuse("{} cannot be {}; ns() can", quote(formula_.atoms[a].label), place);
    }
  }

  void require_no_lone_part(size_t before) const {
    if (lone_parts_.size() > before)
      refuse("{}: {} can only be added to the other terms", option("formula"), quote(lone_parts_.back()));
  }

  Terms interact(const Terms& left, const Terms& right) {
    Terms products;
    for (const Product& a : left.list()) {
      for (const Product& b : right.list()) {
        spend(a.size() + b.size());
        Product both;
        std::ranges::set_union(a, b, std::back_inserter(both));
        products.add(both);
      }
    }
    return products;
  }

  /// The one product of everything in them.
  Terms all_together(const Terms& terms) {
    std::set<size_t> atoms;
    for (const Product& term : terms.list()) {
      spend(term.size());
      atoms.insert(term.begin(), term.end());
    }
    Terms whole;
    whole.add(Product(atoms.begin(), atoms.end()));
    return whole;
  }

  size_t intern(Formula::Atom atom) {
    if (std::ranges::any_of(atom.arguments, [](const Expression& argument) { return columns_in(argument).empty(); }))
      refuse("{}: {} needs a column in each of its arguments", option("formula"), quote(atom.label));
    const auto [entry, is_new] =
        index_.try_emplace({atom.is_column(), atom.kind, atom.label, atom.key}, formula_.atoms.size());
    if (is_new) {
      formula_.atoms.push_back(std::move(atom));
    } else {
      formula_.atoms[entry->second].named |= atom.named;
    }
    return entry->second;
  }

  /// Bounds the work, which a short formula could make exponential.
  void spend(size_t steps) {
    steps_ += steps;
    if (steps_ > kMostExpansionSteps)
      refuse("{} is too large: its expansion passes {} terms", option("formula"), kMaxCoefficients);
  }

  FormulaScanner scanner_;
  const std::vector<std::string>& others_;
  Formula formula_;
  std::vector<std::string> outcome_columns_;
  std::vector<std::string> lone_parts_;  ///< The varying terms and offsets so far, as written.
  std::optional<bool> intercept_;        ///< What the innermost bracket has said of it.
  std::map<std::tuple<bool, BasisKind, std::string, std::string>, size_t> index_;
  size_t steps_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<std::string> Formula::Atom::columns() const {
  Expression all;
  for (const Expression& argument : arguments) all.insert(all.end(), argument.begin(), argument.end());
  return columns_in(all);
}

std::vector<std::vector<size_t>> Formula::all_terms() const {
  std::vector<Product> all = terms;
  for (const Varying& part : varying) all.insert(all.end(), part.terms.begin(), part.terms.end());
  for (const size_t atom : offsets) all.push_back({atom});
  return all;
}

std::vector<std::string> Formula::grouping_columns() const {
  std::set<std::string> columns;
  for (const Varying& part : varying) columns.insert(part.columns.begin(), part.columns.end());
  return {columns.begin(), columns.end()};
}

Formula parse_formula(std::string_view text, const std::vector<std::string>& others) {
  if (text.size() > kMaxFormulaLength)
    refuse("{} has {} characters; the limit is {}", option("formula"), text.size(), kMaxFormulaLength);
  return Parser(text, others).parse();
}

}  // namespace logis::host

std::string logis::formula_target(std::string_view formula) {
  return formula.empty() ? "" : host::Parser(formula, {}).target();
}
