#include "host/design/formula.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include "host/base/messages.hpp"
#include "host/design/feature_maps.hpp"

namespace logis::host {
namespace {

using Product = std::vector<size_t>;

// More columns from one function leave some with hardly any rows, which takes the sampler minutes.
constexpr size_t kMostMapColumns = 100;
constexpr size_t kUsualDegree = 3;
constexpr size_t kUsualSmoothSize = 10;
constexpr size_t kMostVaryingParts = 100;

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
  Parser(std::string_view text, const std::vector<std::string>& others) : text_(text), rest_(text), others_(others) {}

  std::string target() {
    if (take('~')) return {};
    std::string found = name();
    if (!take('~')) fail("'~' after the outcome's name");
    return found;
  }

  Formula parse() && {
    formula_.target = target();
    formula_.terms = sum().list();
    formula_.intercept = intercept_.value_or(true);
    skip_spaces();
    if (!rest_.empty()) fail(rest_[0] == '|' ? "no bar outside brackets; write (1 | g)" : "an operator");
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
  Terms sum() {
    Terms terms;
    bool subtract = take('-');
    do {
      const size_t varying_before = formula_.varying.size();
      if (take_word("0")) {
        intercept_ = subtract;
      } else if (take_word("1")) {
        intercept_ = !subtract;
      } else if (const Terms next = crossing(); subtract) {
        require_no_varying(varying_before);
        spend(terms.list().size());
        terms.remove(next);
      } else {
        terms.add(next);
      }
      subtract = take('-');
    } while (subtract || take('+'));
    return terms;
  }

  Terms crossing() {
    const size_t varying_before = formula_.varying.size();
    Terms terms = interaction();
    while (take('*')) {
      const Terms right = interaction();
      require_no_varying(varying_before);
      const Terms products = interact(terms, right);
      terms.add(right);
      terms.add(products);
    }
    return terms;
  }

  Terms interaction() {
    const size_t varying_before = formula_.varying.size();
    Terms terms = power();
    while (take(':')) {
      terms = interact(terms, power());
      require_no_varying(varying_before);
    }
    if (take('/')) fail("no '/', which only nests groupings, as in (1 | a/b); write a + a:b");
    return terms;
  }

  Terms power() {
    const Terms base = primary();
    Terms terms = base;
    if (!take('^')) return terms;
    if (base.list().size() == 1) fail("several terms before '^'; for a power of one column, use poly(x, degree)");
    for (size_t order = whole_number(kMaxFormulaDepth); order > 1; --order) terms.add(interact(terms, base));
    return terms;
  }

  Terms primary() {
    Terms terms;
    if (take('(')) {
      descend();
      terms = bracket();
    } else if (take_call("s")) {
      terms = smooth();
    } else if (take_word(".")) {
      spend(others_.size());
      for (const std::string& column : others_) {
        if (column != formula_.target || column.empty())
          terms.add(Product{intern({BasisKind::plain, column, {{column}}, 0, false})});
      }
    } else {
      terms.add(Product{intern(atom())});
    }
    return terms;
  }

  /// Some terms, or varying effects, which add none.
  Terms bracket() {
    const std::string_view start = rest_;
    const size_t varying_before = formula_.varying.size();
    const std::optional<bool> outer = std::exchange(intercept_, std::nullopt);
    Terms terms = sum();
    if (!take('|')) {
      if (!intercept_) intercept_ = outer;
      close();
      return terms;
    }
    require_no_varying(varying_before);
    Formula::Varying part{{}, std::exchange(intercept_, outer).value_or(true), !take('|'), terms.list(), ""};
    std::ranges::stable_sort(part.terms, {}, &Product::size);
    for (const Product& term : part.terms) require_no_smooth(term, "among varying effects");
    do {
      do {
        const bool is_call = take_call("factor");
        const std::string column = name();
        if (is_call) close();
        if (std::ranges::count(part.columns, column) == 0) part.columns.push_back(column);
      } while (take(':'));
      if (formula_.varying.size() == kMostVaryingParts)
        refuse("{} has more than {} varying terms, which is the limit", option("formula"), kMostVaryingParts);
      formula_.varying.push_back(part);
    } while (take('/'));
    close();
    for (Formula::Varying& added : std::span(formula_.varying).subspan(varying_before))
      added.text = fmt::format("({}", start.substr(0, start.size() - rest_.size()));
    return {};
  }

  /// A slope, and a curve around it.
  Terms smooth() {
    Formula::Atom slope;
    slope.arguments.push_back(argument(slope.label));
    Formula::Atom curve{BasisKind::smooth, fmt::format("s({})", slope.label), slope.arguments, kUsualSmoothSize};
    if (take(',')) {
      if (!at_size()) fail("the number of coefficients, as in s(x, 10)");
      curve.size = whole_number(kMostMapColumns);
    }
    close();
    Terms terms;
    terms.add(Product{intern(std::move(slope))});
    const size_t index = intern(curve);
    if (formula_.atoms[index].size != curve.size)
      refuse("{} has {} in two sizes", option("formula"), quote(curve.label));
    terms.add(Product{index});
    return terms;
  }

  void require_no_smooth(const Product& term, std::string_view place) const {
    for (const size_t a : term) {
      if (formula_.atoms[a].kind == BasisKind::smooth)
        refuse("{} cannot be {}; spline() can", quote(formula_.atoms[a].label), place);
    }
  }

  void require_no_varying(size_t before) const {
    if (formula_.varying.size() > before)
      refuse("{}: {} can only be added to the other terms", option("formula"), quote(formula_.varying.back().text));
  }

  Formula::Atom atom() {
    Formula::Atom found;
    if (take_call("factor")) {
      found = {BasisKind::levels, name(), {}};
      found.arguments.push_back({found.label});
      close();
      return found;
    }
    for (const auto& [function, kind] :
         {std::pair{"poly", BasisKind::poly}, {"spline", BasisKind::spline}, {"rbf", BasisKind::rbf}}) {
      if (take_call(function)) return map(function, kind);
    }
    found.arguments.push_back(argument(found.label));
    return found;
  }

  Formula::Atom map(std::string_view function, BasisKind kind) {
    Formula::Atom found{kind, std::string(function) + "(", {}};
    do {
      found.arguments.push_back(argument(found.label));
      found.label += ", ";
      if (!take(',')) fail("a comma, and then the size, as in poly(x, 3)");
    } while (!at_size() && kind != BasisKind::spline);
    found.size = whole_number(std::min(largest_map_size(kind), kMostMapColumns));
    found.label += std::to_string(found.size) + ")";
    if (const double width = map_width({kind, "", std::vector<Input>(found.arguments.size()), found.size});
        found.size > kUsualDegree && width > kMostMapColumns)
      refuse("{} has {:.0f} columns, and over degree {} the limit is {}; lower the degree", quote(found.label), width,
             kUsualDegree, kMostMapColumns);
    close();
    return found;
  }

  /// Also passes over "degree =" and the like.
  bool at_size() {
    const std::string_view before = rest_;
    for (const std::string_view keyword : {"degree", "df", "k", "centres", "centers"}) {
      if (take_word(keyword) && take('=')) return true;
      rest_ = before;
    }
    skip_spaces();
    return !peek_word().empty() && peek_word().find_first_not_of("0123456789") == std::string_view::npos;
  }

  Formula::Argument argument(std::string& label) {
    for (const auto& [function, transform] : {std::pair{"log", Transform::log}, {"sqrt", Transform::sqrt}}) {
      if (!take_call(function)) continue;
      label.append(function).append("(");
      Formula::Argument inner = argument(label);
      inner.transforms.push_back(transform);
      label += ")";
      close();
      return inner;
    }
    Formula::Argument column{name()};
    if (take('(')) {
      refuse("{} cannot use {} there; it knows factor, log, sqrt, poly, spline, rbf and s", option("formula"),
             quote(column.column + "()"));
    }
    label += column.column;
    return column;
  }

  std::string name() {
    if (take('`')) {
      std::string quoted;
      for (; !rest_.starts_with('`'); rest_.remove_prefix(1)) {
        if (rest_.empty()) fail("a closing back-quote");
        if (rest_.starts_with("\\`")) rest_.remove_prefix(1);
        quoted += rest_[0];
      }
      rest_.remove_prefix(1);
      return quoted;
    }
    const std::string_view word = peek_word();
    if (word.empty()) fail("a column's name (in back-quotes if it has spaces or signs)");
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

  size_t whole_number(size_t largest) {
    skip_spaces();
    const std::string_view word = peek_word();
    size_t value = 0;
    if (std::from_chars(word.data(), word.data() + word.size(), value).ptr != word.data() + word.size() || value < 1 ||
        value > largest) {
      fail(fmt::format("a whole number from 1 to {}", largest));
    }
    rest_.remove_prefix(word.size());
    return value;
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

  size_t intern(Formula::Atom atom) {
    const bool is_column = atom.kind == BasisKind::plain && atom.arguments[0].transforms.empty();
    const auto [entry, is_new] = index_.try_emplace({is_column, atom.kind, atom.label}, formula_.atoms.size());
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
    if (steps_ > 200 * kMaxCoefficients)
      refuse("{} is too large: its expansion passes {} terms", option("formula"), kMaxCoefficients);
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  std::string_view peek_word() const {
    const auto in_word = [](unsigned char c) {
      return c >= 0x80 || c == '_' || c == '.' || (c >= '0' && c <= '9') || ((c | 0x20U) >= 'a' && (c | 0x20U) <= 'z');
    };
    return rest_.substr(0, static_cast<size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin()));
  }

  bool take(char symbol) {
    skip_spaces();
    const bool found = rest_.starts_with(symbol);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  bool take_word(std::string_view word) {
    skip_spaces();
    const bool found = peek_word() == word;
    if (found) rest_.remove_prefix(word.size());
    return found;
  }

  bool take_call(std::string_view function) {
    const std::string_view before = rest_;
    const bool found = take_word(function) && take('(');
    if (found) descend();
    if (!found) rest_ = before;
    return found;
  }

  void descend() {
    if (++depth_ > kMaxFormulaDepth)
      refuse("{} nests more than {} deep, which is the limit", option("formula"), kMaxFormulaDepth);
  }

  void close() {
    if (!take(')')) fail("')'");
    --depth_;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    refuse("{}: at character {} ({}) there should be {}", option("formula"), text_.size() - rest_.size() + 1,
           rest_.empty() ? "the end" : quote(rest_), expected);
  }

  std::string_view text_;
  std::string_view rest_;
  const std::vector<std::string>& others_;
  Formula formula_;
  std::optional<bool> intercept_;  ///< What the innermost bracket has said of it.
  std::map<std::tuple<bool, BasisKind, std::string>, size_t> index_;
  size_t depth_ = 0;
  size_t steps_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<std::vector<size_t>> Formula::all_terms() const {
  std::vector<Product> all = terms;
  for (const Varying& part : varying) all.insert(all.end(), part.terms.begin(), part.terms.end());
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
