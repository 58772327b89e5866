#include "host/design/expression.hpp"

#include <algorithm>
#include <cmath>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"

namespace logis::host {
namespace {

int operands_of(const Operation& step) {
  return step.kind < Operation::negate ? 0 : step.kind < Operation::add ? 1 : 2;
}

double apply(const Operation& step, double x) {
  switch (step.kind) {
    case Operation::negate: return -x;
    case Operation::logical_not: return x == 0 ? 1 : 0;
    case Operation::log: return std::log(x);
    case Operation::log1p: return std::log1p(x);
    case Operation::log2: return std::log2(x);
    case Operation::log10: return std::log10(x);
    case Operation::sqrt: return std::sqrt(x);
    case Operation::exp: return std::exp(x);
    case Operation::abs: return std::fabs(x);
    default: return (x - step.value) / step.divisor;
  }
}

bool holds(Operation::Kind kind, double a, double b) {
  switch (kind) {
    case Operation::less: return a < b;
    case Operation::less_or_equal: return a <= b;
    case Operation::greater: return a > b;
    case Operation::greater_or_equal: return a >= b;
    case Operation::equal: return a == b;
    case Operation::not_equal: return a != b;
    case Operation::logical_and: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
  }
}

double apply(const Operation& step, double a, double b) {
  switch (step.kind) {
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: return a / b;
    case Operation::power: return std::pow(a, b);
    default: return holds(step.kind, a, b) ? 1 : 0;
  }
}

std::vector<double> first_values(const Operation& step, const RowCells& cells) {
  if (step.kind == Operation::column) {
    const std::span<const double> numbers = cells.numbers(step.name);
    return {numbers.begin(), numbers.end()};
  }
  std::vector<double> values(cells.rows, step.value);
  if (step.kind == Operation::constant) return values;
  const Column labels = cells.labels(step.name);
  std::vector<double> of_level;
  for (const std::string& level : labels.levels)
    of_level.push_back(without_zero_fraction(trim(level)) == step.label ? 1 : 0);
  std::ranges::transform(labels.codes, values.begin(), [&](std::int32_t code) {
    return code < 0 ? step.value : of_level[static_cast<size_t>(code)];
  });
  return values;
}

}  // namespace

std::vector<std::string> columns_in(const Expression& expression) {
  std::vector<std::string> names;
  for (const Operation& step : expression) {
    const bool reads = step.kind == Operation::column || step.kind == Operation::is_level;
    if (reads && std::ranges::count(names, step.name) == 0) names.push_back(step.name);
  }
  return names;
}

bool is_logical(const Expression& expression) {
  const Operation::Kind last = expression.empty() ? Operation::column : expression.back().kind;
  return last == Operation::is_level || last == Operation::logical_not || last >= Operation::less;
}

bool is_sound(const Expression& expression) {
  int depth = 0;
  for (const Operation& step : expression) {
    if (depth < operands_of(step) || step.kind == Operation::text) return false;
    depth += 1 - operands_of(step);
  }
  return depth == 1;
}

void resolve_labels(Expression& expression, const std::function<bool(const std::string&)>& is_category,
                    std::string_view written) {
  const auto is_labelled = [&](const Operation& step) {
    return step.kind == Operation::column && is_category(step.name);
  };
  const auto is_label = [](const Operation& step) {
    return step.kind == Operation::text || step.kind == Operation::constant;
  };
  Expression resolved;
  for (const Operation& step : expression) {
    const bool compares = step.kind == Operation::equal || step.kind == Operation::not_equal;
    if (compares && is_labelled(resolved.back()))
      std::iter_swap(resolved.end() - 1, resolved.end() - (is_label(resolved.end()[-2]) ? 2 : 1));
    if (!compares || !is_labelled(resolved.end()[-2]) || !is_label(resolved.back())) {
      resolved.push_back(step);
      continue;
    }
    const std::string label(without_zero_fraction(resolved.back().label));
    resolved.pop_back();
    resolved.back() = {Operation::is_level, resolved.back().name, label};
    if (step.kind == Operation::not_equal) resolved.push_back({Operation::logical_not});
  }
  for (const Operation& step : resolved) {
    if (is_labelled(step))
      refuse("{} needs numbers, but {} holds categories; those can only be compared, as in g == \"a\"", quote(written),
             quote(step.name));
    if (step.kind == Operation::text)
      refuse("in {}, the text {} can only be compared with a category, by == or !=", quote(written), quote(step.label));
  }
  expression = std::move(resolved);
}

std::vector<double> evaluate(std::span<const Operation> expression, const RowCells& cells) {
  std::vector<std::vector<double>> stack;
  for (const Operation& step : expression) {
    if (operands_of(step) == 0) {
      stack.push_back(first_values(step, cells));
    } else if (operands_of(step) == 1) {
      for (double& x : stack.back()) x = std::isnan(x) ? x : apply(step, x);
    } else {
      const std::vector<double> right = std::move(stack.back());
      stack.pop_back();
      std::ranges::transform(stack.back(), right, stack.back().begin(), [&](double a, double b) {
        return std::isnan(a) || std::isnan(b) ? NAN : apply(step, a, b);
      });
    }
  }
  return std::move(stack.back());
}

}  // namespace logis::host
