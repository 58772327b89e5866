// Arithmetic on a row's cells, as R's I() has it. An expression is a list of steps for a stack.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "logis/table.hpp"

namespace logis::host {

struct Operation {
  enum Kind : std::uint8_t {
    // These push a value.
    column,
    constant,
    text,      ///< Only until the columns' types are known.
    is_level,  ///< Whether the column has this label.
    // These change the top one.
    negate,
    logical_not,
    log,
    log1p,
    log2,
    log10,
    sqrt,
    exp,
    abs,
    scale,  ///< Takes off `value`, and divides by `divisor`. Either is NaN until it is learnt.
    // These combine the top two.
    add,
    subtract,
    multiply,
    divide,
    power,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    equal,
    not_equal,
    logical_and,
    logical_or,
  };

  Kind kind = column;
  std::string name{};  ///< Of the column.
  std::string label{};
  double value = 0;
  double divisor = 1;

  bool operator==(const Operation&) const = default;
};

/// As formulas and model files spell them.
inline constexpr auto kOperationNames =
    std::to_array<std::string_view>({"column", "constant", "text", "is_level", "negate", "!",  "log", "log1p", "log2",
                                     "log10",  "sqrt",     "exp",  "abs",      "scale",  "+",  "-",   "*",     "/",
                                     "^",      "<",        "<=",   ">",        ">=",     "==", "!=",  "&",     "|"});
static_assert(kOperationNames.size() == Operation::logical_or + 1);

using Expression = std::vector<Operation>;

/// Each once, in order.
std::vector<std::string> columns_in(const Expression& expression);

/// Whether its value is true or false.
bool is_logical(const Expression& expression);

/// Whether it leaves one value, and is ready to be evaluated.
bool is_sound(const Expression& expression);

/// Turns each comparison of a category with a label into `is_level`. Throws at any other use of a category or of text.
/// `written` is for the message.
void resolve_labels(Expression& expression, const std::function<bool(const std::string&)>& is_category,
                    std::string_view written);

struct RowCells {
  size_t rows;
  std::function<std::span<const double>(const std::string&)> numbers;
  std::function<Column(const std::string&)> labels;  ///< Text, whose missing cells have no level.
};

/// NaN where a cell is missing, or where the arithmetic gives none.
std::vector<double> evaluate(std::span<const Operation> expression, const RowCells& cells);

/// A column that is computed from others.
struct DerivedColumn {
  std::string name;
  Expression expression;
};

}  // namespace logis::host
