#include "host/design/formula_scanner.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "host/base/messages.hpp"

namespace logis::host {
namespace {

constexpr size_t kMostSteps = 1000;  // of an expression, or of a sequence
constexpr size_t kLoosestComparison = 2;
constexpr size_t kPrecedences = 5;

/// From the loosest; a longer symbol comes before its own start.
const std::vector<Operation::Kind>& operators_at(size_t precedence) {
  using enum Operation::Kind;
  static const std::array<std::vector<Operation::Kind>, kPrecedences> kAll{
      {{logical_or},
       {logical_and},
       {less_or_equal, less, greater_or_equal, greater, equal, not_equal},
       {add, subtract},
       {multiply, divide}}};
  return kAll.at(precedence);
}

/// What to write in place of a function that formulas lack.
std::string cure_for_function(const std::string& function) {
  static const std::map<std::string_view, std::string_view> kNearest{
      {"ifelse", "write the comparison itself, as in I((x > 3) * x)"},
      {"pmin", "write I(x + (x > 3) * (3 - x))"},
      {"pmax", "write I(x + (x < 3) * (3 - x))"},
      {"as.numeric", "leave it out; a column's cells give its type"},
      {"as.integer", "leave it out; a column's cells give its type"},
      {"ordered", "use factor()"},
      {"interaction", "write a:b"},
      {"te", "use rbf(a, b, 10), or s(a) + s(b)"},
      {"ti", "use rbf(a, b, 10), or s(a) + s(b)"},
      {"rcs", "use ns(x, 4)"},
      {"cr", "use ns(x, 4)"},
      {"center", "use scale(x, scale = FALSE)"},
      {"standardize", "use scale()"},
      {"mean", "use scale(x, scale = FALSE) to centre a column"},
      {"Q", "put the name in back-quotes"},
      {"np.log", "use log()"},
      {"ln", "use log()"},
      {"np.exp", "use exp()"},
      {"np.sqrt", "use sqrt()"}};
  if (const auto found = kNearest.find(function); found != kNearest.end()) return std::string(found->second);
  if (function == "is.na") return "use " + option("missing", "indicator");
  return "within an expression it knows log, log1p, log2, log10, sqrt, exp, abs and scale, and as a term also I, "
         "factor, relevel, cut, "
         "poly, ns, bs, spline, rbf, s and offset";
}

}  // namespace

std::string_view FormulaScanner::rest() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  return rest_;
}

std::string_view FormulaScanner::peek_word() {
  const auto in_word = [](unsigned char c) {
    return c >= 0x80 || c == '_' || c == '.' || (c >= '0' && c <= '9') || ((c | 0x20U) >= 'a' && (c | 0x20U) <= 'z');
  };
  const std::string_view ahead = rest();
  return ahead.substr(0, static_cast<size_t>(std::ranges::find_if_not(ahead, in_word) - ahead.begin()));
}

bool FormulaScanner::take(std::string_view symbol) {
  const bool found = rest().starts_with(symbol);
  if (found) rest_.remove_prefix(symbol.size());
  return found;
}

bool FormulaScanner::take_word(std::string_view word) { return peek_word() == word && take(word); }

bool FormulaScanner::take_bracket() {
  const bool found = take("(");
  if (found) descend();
  return found;
}

bool FormulaScanner::take_call(std::string_view function) {
  const std::string_view before = rest_;
  take("splines::");
  const bool found = take_word(function) && take_bracket();
  if (!found) rest_ = before;
  return found;
}

bool FormulaScanner::take_keyword(std::string_view keyword) {
  const std::string_view before = rest_;
  const bool found = take_word(keyword) && take("=") && !rest_.starts_with('=');
  if (!found) rest_ = before;
  return found;
}

void FormulaScanner::descend() {
  if (++depth_ > kMaxFormulaDepth)
    refuse("{} nests more than {} deep, which is the limit", option("formula"), kMaxFormulaDepth);
}

void FormulaScanner::close() {
  if (!take(")")) fail("')'");
  --depth_;
}

void FormulaScanner::fail(std::string_view expected) const {
  const bool compares = std::ranges::any_of(std::array{"<", ">", "==", "!="},
                                            [&](const char* sign) { return trim(rest_).starts_with(sign); });
  refuse("{}: at character {} ({}) there should be {}{}", option("formula"), text_.size() - rest_.size() + 1,
         rest_.empty() ? "the end" : quote(rest_), expected, compares ? "; a comparison goes inside I()" : "");
}

std::optional<std::string> FormulaScanner::take_string() {
  if (!rest().starts_with('"') && !rest_.starts_with('\'') && !rest_.starts_with('`')) return {};
  const char mark = rest_[0];
  std::string quoted;
  for (rest_.remove_prefix(1); !rest_.starts_with(mark); rest_.remove_prefix(1)) {
    if (rest_.empty()) fail(mark == '`' ? "a closing back-quote" : "a closing quote");
    if (rest_.size() > 1 && rest_[0] == '\\' && rest_[1] == mark) rest_.remove_prefix(1);
    quoted += rest_[0];
  }
  rest_.remove_prefix(1);
  return quoted;
}

std::string FormulaScanner::name() {
  if (rest().starts_with('`')) return take_string().value_or("");
  const std::string_view word = peek_word();
  if (word.empty()) fail("a column's name (in back-quotes if it has spaces or signs)");
  rest_.remove_prefix(word.size());
  return std::string(word);
}

std::optional<bool> FormulaScanner::take_truth() {
  if (take_word("TRUE") || take_word("True")) return true;
  return take_word("FALSE") || take_word("False") ? std::optional(false) : std::nullopt;
}

std::optional<double> FormulaScanner::take_number() {
  if (take_word("Inf")) return HUGE_VAL;
  const std::string_view before = rest();
  if (before.empty() || (before[0] != '.' && (before[0] < '0' || before[0] > '9'))) return {};
  double value = 0;
  const auto [end, error] = std::from_chars(before.data(), before.data() + before.size(), value);
  const auto length = static_cast<size_t>(end - before.data());
  if (error != std::errc() || length < peek_word().size()) return {};  // a name such as 2nd
  rest_.remove_prefix(length);
  return value;
}

double FormulaScanner::number() {
  const double sign = take("-") ? -1 : 1;
  const std::optional<double> value = take_number();
  if (!value) fail("a number");
  return sign * *value;
}

bool FormulaScanner::is_at_whole_number() {
  return !peek_word().empty() && peek_word().find_first_not_of("0123456789") == std::string_view::npos;
}

size_t FormulaScanner::whole_number(size_t largest) {
  const std::string_view word = peek_word();
  size_t value = 0;
  if (std::from_chars(word.data(), word.data() + word.size(), value).ptr != word.data() + word.size() || value < 1 ||
      value > largest)
    fail(fmt::format("a whole number from 1 to {}", largest));
  rest_.remove_prefix(word.size());
  return value;
}

std::vector<double> FormulaScanner::numbers() {
  const bool is_sequence = take_call("seq");
  if (!is_sequence && !take_call("c")) return {number()};
  std::vector<double> values;
  do {
    if (is_sequence && values.size() == 2) take_keyword("by");
    values.push_back(number());
  } while (take(","));
  if (is_sequence) {
    constexpr double kRounding = 1e-10;
    const double steps = values.size() == 3 ? (values[1] - values[0]) / values[2] + kRounding : -1;
    if (!(steps >= 0 && steps < kMostSteps)) fail("a sequence such as seq(0, 100, 10)");
    const double first = values[0];
    const double step = values[2];
    values.resize(static_cast<size_t>(steps) + 1);
    for (size_t k = 0; k < values.size(); ++k) values[k] = first + static_cast<double>(k) * step;
  }
  close();
  return values;
}

// NOLINTBEGIN(misc-no-recursion): a grammar, with its depth bounded
FormulaScanner::Written FormulaScanner::binary(size_t precedence) {
  if (precedence == kPrecedences) return unary();
  if (precedence == kLoosestComparison && !rest().starts_with("!=") && take("!")) {
    descend();
    Written inner = binary(precedence);
    --depth_;
    inner.expression.push_back({Operation::logical_not});
    return {std::move(inner.expression), "!" + inner.label};
  }
  Written left = binary(precedence + 1);
  while (true) {
    const std::vector<Operation::Kind>& operators = operators_at(precedence);
    const auto found =
        std::ranges::find_if(operators, [&](Operation::Kind kind) { return take(kOperationNames.at(kind)); });
    if (found == operators.end()) return left;
    const Written right = binary(precedence + 1);
    left.expression.insert(left.expression.end(), right.expression.begin(), right.expression.end());
    left.expression.push_back({*found});
    left.label += *found == Operation::divide ? "/" + right.label
                                              : fmt::format(" {} {}", kOperationNames.at(*found), right.label);
    if (left.expression.size() > kMostSteps) fail("the end of so long an expression");
  }
}

FormulaScanner::Written FormulaScanner::unary() {
  descend();
  Written found;
  const std::string_view start = rest();
  if (take("-")) {
    found = unary();
    Operation& last = found.expression.back();
    last.kind == Operation::constant ? last = {last.kind, "", "-" + last.label, -last.value}
                                     : found.expression.emplace_back(Operation{Operation::negate});
    found.label.insert(0, "-");
  } else if (take_bracket()) {
    found = expression();
    close();
    found.label = "(" + found.label + ")";
  } else if (const std::optional<bool> truth = take_truth()) {
    found = {{{Operation::constant, "", *truth ? "TRUE" : "FALSE", *truth ? 1.0 : 0.0}}, *truth ? "TRUE" : "FALSE"};
  } else if (const std::optional<double> value = take_number()) {
    const std::string text(start.substr(0, start.size() - rest_.size()));
    found = {{{Operation::constant, "", text, *value}}, text};
  } else if (const std::optional<std::string> text = start.starts_with('`') ? std::nullopt : take_string()) {
    found = {{{Operation::text, "", *text}}, '"' + *text + '"'};
  } else {
    found = operand();
  }
  if (take("^") || take("**")) {
    const Written power = unary();
    found.expression.insert(found.expression.end(), power.expression.begin(), power.expression.end());
    found.expression.push_back({Operation::power});
    found.label += "^" + power.label;
  }
  if (rest().starts_with('%')) fail("no '%'; for a set of levels write g == \"a\" | g == \"b\"");
  --depth_;
  return found;
}

FormulaScanner::Written FormulaScanner::call(std::string_view function, Operation::Kind kind) {
  Written inner = expression();
  Operation& step = inner.expression.emplace_back(Operation{kind});
  if (kind == Operation::scale) step.value = step.divisor = NAN;
  while (kind == Operation::scale && take(",")) {
    const bool is_centre = take_keyword("center");
    if (!is_centre && !take_keyword("scale")) fail("center = or scale =");
    const std::optional<bool> truth = take_truth();
    const double value = !truth ? number() : *truth ? NAN : is_centre ? 0 : 1;
    (is_centre ? step.value : step.divisor) = value;
    inner.label += fmt::format(", {} = {}", is_centre ? "center" : "scale",
                               !truth   ? fmt::format("{}", value)
                               : *truth ? "TRUE"
                                        : "FALSE");
  }
  if (kind == Operation::log && take(",")) {
    take_keyword("base");
    const double base = number();
    inner.expression.insert(inner.expression.end(),
                            {{Operation::constant, "", "", std::log(base)}, {Operation::divide}});
    inner.label += fmt::format(", {}", base);
  }
  close();
  return {std::move(inner.expression), fmt::format("{}({})", function, inner.label)};
}

FormulaScanner::Written FormulaScanner::operand() {
  if (take_call("I")) {
    Written inner = expression();
    close();
    return {std::move(inner.expression), "I(" + inner.label + ")"};
  }
  for (size_t kind = Operation::log; kind <= Operation::scale; ++kind) {
    if (take_call(kOperationNames.at(kind))) return call(kOperationNames.at(kind), static_cast<Operation::Kind>(kind));
  }
  const std::string column = name();
  if (take("("))
    refuse("{} cannot use {} there; {}", option("formula"), quote(column + "()"), cure_for_function(column));
  return {{{Operation::column, column}}, column};
}
// NOLINTEND(misc-no-recursion)

}  // namespace logis::host
