// The words, names and numbers of a formula, and the expressions that they make.
#pragma once

#include <optional>

#include "host/design/expression.hpp"

namespace logis::host {

inline constexpr size_t kMaxFormulaDepth = 50;

/// Each `take` passes over spaces, and over what it is given if that comes next.
class FormulaScanner {
 public:
  explicit FormulaScanner(std::string_view text) : text_(text), rest_(text) {}

  bool take(std::string_view symbol);
  bool take_word(std::string_view word);

  /// A function's name and its bracket, which `close` must match.
  bool take_call(std::string_view function);
  bool take_bracket();
  void close();

  /// Such as `df =`.
  bool take_keyword(std::string_view keyword);

  std::string name();
  std::optional<std::string> take_string();
  std::optional<bool> take_truth();
  double number();
  size_t whole_number(size_t largest);

  /// One number, `c(...)` of some, or `seq(from, to, by)`.
  std::vector<double> numbers();

  /// The label is its text in R's spacing.
  struct Written {
    Expression expression;
    std::string label;
  };
  Written expression() { return binary(0); }  // NOLINT(misc-no-recursion): `descend` bounds the depth

  /// A column, or a function of an expression.
  Written operand();

  bool is_at_whole_number();
  bool is_at_end() { return rest().empty(); }
  std::string_view rest();

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  Written binary(size_t precedence);
  Written unary();
  Written call(std::string_view function, Operation::Kind kind);
  std::optional<double> take_number();
  std::string_view peek_word();
  void descend();

  std::string_view text_;
  std::string_view rest_;
  size_t depth_ = 0;
};

}  // namespace logis::host
