#include "host/posterior/questions.hpp"

#include <fmt/ranges.h>

#include "host/base/messages.hpp"
#include "host/design/levels.hpp"

namespace logis::host {
namespace {

// In the column's sds. What multiplies a varying slope is rounded to float, so it needs the longer one.
constexpr double kSlopeStep = 1e-6;
constexpr double kVaryingSlopeStep = 1e-3;
constexpr double kLeastStepInFloat = 0.05;
constexpr double kLeastStepOverSize = 1e-11;

/// How a model uses one of its columns.
struct Uses {
  const Variable* number = nullptr;
  const Variable* category = nullptr;
  const Grouping* grouping = nullptr;  ///< Of this column alone.
  bool is_in_grouping = false;
  bool varies = false;
  bool has_jumps = false;
  size_t count = 0;                    ///< Of the terms and offsets that read it.
  std::optional<Index> coefficient{};  ///< Of a term that is the column as it is.
};

bool jumps(const Basis& basis) {
  return basis.kind == BasisKind::cut || std::ranges::any_of(basis.inputs, [](const Input& input) {
           return std::ranges::any_of(input.expression,
                                      [](const Operation& step) { return step.kind >= Operation::less; });
         });
}

std::map<std::string, Uses> uses_of_columns(const Encoding& encoding) {
  std::map<std::string, Uses> all;
  const auto add = [&](const Basis& basis, bool varies) {
    for (const std::string& name : encoding.columns_of(basis)) {
      Uses& uses = all[name];
      ++uses.count;
      uses.varies |= varies;
      uses.has_jumps |= jumps(basis);
    }
  };
  for (const Variable& each : encoding.variables)
    (each.type == ColumnType::text ? all[each.column].category : all[each.column].number) = &each;
  Index first = encoding.intercept ? 1 : 0;
  for (const Term& term : encoding.terms) {
    for (const Factor& factor : term) add(encoding.bases[factor.basis], false);
    const Basis& basis = encoding.bases[term[0].basis];
    if (term.size() == 1 && basis.kind == BasisKind::plain && basis.inputs[0].expression.empty())
      all[encoding.variables[basis.inputs[0].variable].column].coefficient = first;
    first += static_cast<Index>(encoding.width(term));
  }
  for (const size_t basis : encoding.offsets) add(encoding.bases[basis], false);
  if (!encoding.outcome.offset.empty()) ++all[encoding.outcome.offset].count;
  for (const Grouping& grouping : encoding.groupings) {
    for (const std::string& name : grouping.columns) all[name].is_in_grouping = true;
    if (grouping.columns.size() == 1) all[grouping.columns[0]].grouping = &grouping;
    for (const VaryingPart& part : grouping.parts) {
      for (const Term& term : part.terms) {
        for (const Factor& factor : term) add(encoding.bases[factor.basis], true);
      }
    }
  }
  return all;
}

NumberRange range_in(std::span<const double> values) {
  NumberRange range;
  for (const double x : values)
    std::tie(range.min, range.max) = std::pair(std::fmin(range.min, x), std::fmax(range.max, x));
  range.sd = range.is_known() ? range.max - range.min : 0;
  // A few rows of a wider column can have two values too, so only a flag's are taken for all there are.
  range.has_inner_value = std::ranges::any_of(values, [](double x) { return x != 0 && x != 1 && !std::isnan(x); });
  return range.has_inner_value ? range : NumberRange{0, 1, 1, false};
}

Column text_cell(const std::string& name, const std::string& label, bool is_missing = false) {
  return {.name = name,
          .type = ColumnType::text,
          .codes = {is_missing ? -1 : 0},
          .levels = {label},
          .origin = Origin::strings};
}

Column level_cell(const Variable& variable, const std::string& level) {
  return text_cell(
      variable.column, level,
      variable.missing_level >= 0 && level == variable.levels[static_cast<size_t>(variable.missing_level)]);
}

/// NaN unless it is written as the fit's cells were.
double value_of(const std::string& text, ColumnType type, const Notation& notation) {
  // The piece of 1,000 that a list's comma cut off, and a bare 12 for 12%, would pass for other numbers.
  const bool is_cut_off = text.size() == 3 && text[0] == '0' && std::isdigit(static_cast<unsigned char>(text[1])) != 0;
  if (type == ColumnType::number)
    return is_cut_off || text.ends_with('%') != (notation.unit == "%") ? NAN : parse_cell(text, '.').value_or(NAN);
  try {
    return read_as_fitted(text_cell("", text), {type}, {}, 0).value_or(std::vector<double>{NAN})[0];
  } catch (const Error&) {  // its message speaks of a table's row
    return NAN;
  }
}

Column value_cell(const Encoding& encoding, const std::string& name, const Uses& uses, const std::string& text,
                  const std::string& flag) {
  if (uses.number == nullptr && uses.category != nullptr)
    return level_cell(*uses.category, find_level(*uses.category, text, flag));
  if (uses.number == nullptr && uses.is_in_grouping) {
    if (uses.grouping != nullptr && std::ranges::count(uses.grouping->levels, level_label(text)) == 0)
      refuse("{}: {} has no level {}{}", flag, quote(name), quote(text), hint(uses.grouping->levels, text));
    return text_cell(name, text);
  }
  const ColumnType type = uses.number == nullptr ? ColumnType::number : uses.number->type;
  const Notation notation = encoding.notations.contains(name) ? encoding.notations.at(name) : Notation{};
  const double value = value_of(text, type, notation);
  if (!std::isfinite(value)) {
    refuse("{}: {} is not a value for {}; write it like {}", flag, quote(text), quote(name),
           type == ColumnType::date      ? "2024-12-31"
           : type == ColumnType::boolean ? "true"
           : notation.unit == "%"        ? "12%"
                                         : "1200.5");
  }
  return {name, ColumnType::number, {value}};
}

class Planner {
 public:
  Planner(const Encoding& encoding, const EffectOptions& options, Design& first_rows)
      : encoding_(encoding), options_(options), first_rows_(first_rows), uses_(uses_of_columns(encoding)) {}

  Questions plan() && {
    if (options_.mean) questions_.lines.push_back({"", "mean", add({Average::probability})});
    for (const std::string& name : options_.of) add_effect(name, uses_of(name, "of"), false);
    add_settings(options_.at, "at", is_ratio());
    add_settings(options_.between, "between", true);
    const bool names_columns = !options_.of.empty() || !options_.at.empty() || !options_.between.empty();
    if (options_.mean && !names_columns && is_ratio()) refuse("{} has no {}", option("mean"), option("scale"));
    if (options_.mean || names_columns) return std::move(questions_);
    for (const std::string& name : encoding_.term_columns()) add_effect(name, uses_.at(name), true);
    for (const auto& [why, names] : left_out_) {
      questions_.notices.push_back(notice(NoticeCode::columns_left_out, "left out {}, since {}; use {} or {}",
                                          quote_list(names), why, option("at"), option("between")));
    }
    return std::move(questions_);
  }

 private:
  bool is_ratio() const { return options_.scale != EffectScale::difference; }

  size_t add(Average average) {
    questions_.averages.push_back(std::move(average));
    return questions_.averages.size() - 1;
  }

  const Uses& uses_of(const std::string& name, std::string_view asked_by) const {
    const auto found = uses_.find(name);
    if (found == uses_.end())
      refuse("{}: the model has no column {}{}", option(asked_by), quote(name), hint(encoding_.columns(), name));
    return found->second;
  }

  void add_values(std::vector<Column> cells, const std::vector<std::string>& labels, bool against_first,
                  bool is_optional) {
    const size_t first = questions_.averages.size();
    for (size_t k = 0; k < cells.size(); ++k) {
      EffectLine line{cells[k].name, labels[k], first + k, against_first ? std::optional(first) : std::nullopt};
      add({Average::probability, std::move(cells[k]), 0, is_optional});
      if (k > 0 || !against_first) questions_.lines.push_back(std::move(line));
    }
  }

  void add_settings(const Settings& settings, std::string_view asked_by, bool against_first) {
    for (const auto& [name, values] : settings) {
      const Uses& uses = uses_of(name, asked_by);
      if (values.size() < (against_first ? 2 : 1))
        refuse("{}: {} needs {}", option(asked_by), quote(name), against_first ? "two values to compare" : "a value");
      std::vector<Column> cells;
      std::vector<std::string> beyond;
      const NumberRange range = uses.number != nullptr ? uses.number->range : NumberRange{};
      for (const std::string& text : values) {
        const Column& cell = cells.emplace_back(value_cell(encoding_, name, uses, text, option(asked_by)));
        if (range.is_known() && (cell.numbers[0] < range.min || cell.numbers[0] > range.max)) beyond.push_back(text);
      }
      if (!beyond.empty()) {
        questions_.notices.push_back(notice(
            NoticeCode::extrapolated, "the fit saw {} only from {}, so it extrapolates to {}", quote(name),
            fmt::join(labels_of({name, uses.number->type, {range.min, range.max}}), " to "), quote_list(beyond)));
      }
      const bool are_close =
          against_first && range.is_known() && std::any_of(cells.begin() + 1, cells.end(), [&](const Column& cell) {
            return std::fabs(cell.numbers[0] - cells[0].numbers[0]) < kLeastStepInFloat * range.sd;
          });
      add_values(std::move(cells), values, against_first, false);
      for (Average& each : std::span(questions_.averages).last(values.size())) each.needs_double = are_close;
    }
  }

  void add_effect(const std::string& name, const Uses& uses, bool is_optional) {
    const auto lacks = [&](const char* why) {
      if (!is_optional)
        refuse("{}: {} has no result, since {}; use {} or {}", option("of"), quote(name), why, option("at"),
               option("between"));
      left_out_[why].push_back(name);
    };
    if (uses.number == nullptr && (uses.category != nullptr || uses.is_in_grouping)) {
      if (uses.category == nullptr && uses.grouping == nullptr) return lacks("it is only part of a grouping");
      const std::vector<std::string>& levels = uses.category != nullptr ? uses.category->levels : uses.grouping->levels;
      std::vector<Column> cells;
      cells.reserve(levels.size());
      for (const std::string& level : levels)
        cells.push_back(uses.category != nullptr ? level_cell(*uses.category, level) : text_cell(name, level));
      return add_values(std::move(cells), levels, true, is_optional);
    }
    const ColumnType type = uses.number == nullptr ? ColumnType::number : uses.number->type;
    NumberRange range = uses.number != nullptr ? uses.number->range : NumberRange{};
    if (!range.is_known()) range = range_in(first_rows_.numbers(name, type));
    if (type == ColumnType::boolean) range = {0, 1};
    if (range.min < range.max && !range.has_inner_value) {
      return add_values({{name, ColumnType::number, {range.min}}, {name, ColumnType::number, {range.max}}},
                        labels_of({name, type, {range.min, range.max}}), true, is_optional);
    }
    if (uses.has_jumps || uses.category != nullptr || uses.is_in_grouping) return lacks("steps have no slope");
    if (is_ratio()) return lacks("a slope has no ratio");
    if (uses.count == 1 && uses.coefficient && !encoding_.impute) {
      if (!logit_slope_) logit_slope_ = add({Average::logit_slope});
      return questions_.lines.push_back({name, "slope", *logit_slope_, {}, uses.coefficient});
    }
    const double size = std::max(std::fabs(range.min), std::fabs(range.max));
    const double step =
        (uses.varies ? kVaryingSlopeStep : kSlopeStep) * (range.sd > 0 ? range.sd : std::max(size, 1.0));
    questions_.lines.push_back(
        {name, "slope", add({Average::slope, {name}, std::max(step, kLeastStepOverSize * size), is_optional})});
  }

  static std::vector<std::string> labels_of(const Column& values) {
    const Column text = as_text(values);
    std::vector<std::string> labels;
    for (const std::int32_t code : text.codes) labels.push_back(text.levels[static_cast<size_t>(code)]);
    return labels;
  }

  const Encoding& encoding_;
  const EffectOptions& options_;
  Design& first_rows_;
  std::map<std::string, Uses> uses_;
  Questions questions_;
  std::optional<size_t> logit_slope_;
  std::map<std::string, std::vector<std::string>> left_out_;  ///< By the reason.
};

}  // namespace

Questions plan_effects(const Encoding& encoding, const EffectOptions& options, Design& first_rows) {
  return Planner(encoding, options, first_rows).plan();
}

}  // namespace logis::host
