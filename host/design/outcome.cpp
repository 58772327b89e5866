#include "host/design/outcome.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"
#include "host/table/dates.hpp"
#include "host/table/numbers.hpp"
#include "host/table/reading.hpp"

namespace logis::host {
namespace {

constexpr size_t kLabelsToShow = 5;  // true and false, 0 and 1, and one too many

std::optional<double> number_of(std::string_view text, char decimal = 0) {
  std::optional<Number> number = parse_number(trim(text), decimal);
  if (!number && decimal == 0) number = parse_number(trim(text), ',');
  return number ? std::optional(number->value) : std::nullopt;
}

/// Equal for labels that match.
std::string key_of(std::string_view text, char decimal = 0) {
  const std::optional<double> number = number_of(text, decimal);
  return number ? spell(*number, ColumnType::number) : folded_level(trim(text));
}

bool is_value(std::string_view label) { return number_of(label) || parse_boolean(label); }

/// True and false are also 1 and 0, as another file format may have them.
std::string loose_key(std::string_view text, char decimal = 0) {
  const std::string key = key_of(text, decimal);
  return key == "true" ? "1" : key == "false" ? "0" : key;
}

bool is_more_positive(const std::string& a, const std::string& b, const std::vector<std::string>& declared) {
  const auto place = [&](const std::string& label) { return std::ranges::find(declared, key_of(label)); };
  if (place(a) != declared.end() && place(b) != declared.end()) return place(a) > place(b);
  const std::optional<double> first = number_of(a);
  const std::optional<double> second = number_of(b);
  if (first && second) return *first > *second;
  const auto affirms = [](const std::string& text) { return key_of(text) == "true" || key_of(text) == "yes"; };
  return affirms(a) != affirms(b) ? affirms(a) : a > b;
}

}  // namespace

void LabelSet::add(const Label& label) {
  const auto same =
      std::ranges::find_if(distinct, [&](const Label& known) { return key_of(known.text) == key_of(label.text); });
  mixed_case |= same != distinct.end() && same->text != label.text;
  if (same == distinct.end() && !is_full()) distinct.push_back(label);
}

bool LabelSet::is_full() const {
  return std::cmp_greater_equal(std::ranges::count(distinct, false, &Label::is_marker), kLabelsToShow);
}

void LabelSet::merge(const LabelSet& later) {
  for (const Label& label : later.distinct) add(label);
  mixed_case |= later.mixed_case;
  if (later.declared.size() > declared.size()) declared = later.declared;
}

LabelSet labels_of(const Column& column, const Spelling& spelling, size_t first_row) {
  LabelSet labels;
  std::vector<double> seen_numbers;
  for (size_t r = 0; r < column.numbers.size() && labels.distinct.size() < kLabelsToShow; ++r) {
    const double value = column.numbers[r];
    // Counted, since a search would mispredict on every other row.
    if (std::ranges::count(seen_numbers, value) > 0 || std::isnan(value)) continue;
    seen_numbers.push_back(value);
    labels.add({spell(value, column.type), first_row + r + 1});
  }
  const MissingCells missing(spelling, column.origin);
  std::vector<bool> seen(column.levels.size());
  for (size_t r = 0; r < column.codes.size(); ++r) {
    const auto code = static_cast<size_t>(column.codes[r]);
    if (column.codes[r] < 0 || seen[code]) continue;
    if (labels.is_full()) break;
    seen[code] = true;
    const std::string_view text = trim(column.levels[code]);
    if (missing.in_text(text)) continue;
    labels.add({number_of(text, spelling.decimal) ? key_of(text, spelling.decimal) : std::string(text),
                first_row + r + 1, missing.among_values(text)});
  }
  for (size_t k = 0; k < column.levels.size() && column.is_ordered; ++k)
    labels.declared.push_back(key_of(column.levels[k]));
  return labels;
}

void choose_labels(Outcome& outcome, const LabelSet& found, const std::optional<std::string>& positive) {
  std::vector<Label> labels = found.distinct;
  const auto is_value_or_marker = [](const Label& label) { return label.is_marker || is_value(label.text); };
  if (std::ranges::all_of(labels, is_value_or_marker) && !std::ranges::all_of(labels, &Label::is_marker))
    std::erase_if(labels, std::mem_fn(&Label::is_marker));
  for (size_t k = labels.size(); k-- > 0 && labels.size() > 2;) {
    const auto is_same = [&](const Label& other) { return loose_key(other.text) == loose_key(labels[k].text); };
    if (std::ranges::count_if(labels, is_same) > 1) labels.erase(labels.begin() + static_cast<ptrdiff_t>(k));
  }
  // Otherwise the order of the rows would decide the spelling, and with it which label is last.
  for (Label& label : labels) label.text = found.mixed_case ? folded_level(label.text) : label.text;
  const std::string name = quote(outcome.column);
  if (labels.empty()) refuse("the outcome {} is missing in every row", name);
  for (const Label& label : labels) {
    if (std::isinf(number_of(label.text).value_or(0)))
      refuse("the outcome {} is infinite in row {}", name, label.first_row);
    if (labels.size() > 2 && label.text == outcome.column) refuse_repeated_header(label.first_row);
  }
  if (labels.size() > 2) {
    refuse(
        "the outcome {} must have two values, but it has {} (row {}), {} (row {}), {} (row {}){}; if it counts "
        "successes, add {}",
        name, quote(labels[0].text), labels[0].first_row, quote(labels[1].text), labels[1].first_row,
        quote(labels[2].text), labels[2].first_row, labels.size() > 3 ? " and more" : "", option("trials"));
  }
  if (labels.size() == 1 && !positive) {
    refuse("the outcome {} has only one value, {}{}; to fit it anyway, name the positive label with {}", name,
           quote(labels[0].text), found.mixed_case ? ", since labels match in any letter case" : "",
           option("positive"));
  }
  std::string first = labels[0].text;
  std::string second = labels.size() == 2 ? labels[1].text : "";
  if (positive && second.empty() && loose_key(*positive) != loose_key(first) &&
      MissingCells(Spelling{}).in_text(trim(*positive)))
    refuse("{} {} spells a missing value", option("positive"), quote(*positive));
  if (positive && loose_key(*positive) != loose_key(first)) {
    if (second.empty()) second = trim(*positive);
    if (loose_key(*positive) != loose_key(second)) {
      refuse("{} is {}, but the outcome {} has the values {} and {}", option("positive"), quote(*positive), name,
             quote(first), quote(second));
    }
    std::swap(first, second);
  } else if (!positive && is_more_positive(second, first, found.declared)) {
    std::swap(first, second);
  }
  outcome.positive = first;
  outcome.negative = second;
}

std::vector<double> code_outcome(const Column& column, const Outcome& outcome, const Spelling& spelling) {
  const MissingCells missing(spelling, column.origin);
  const auto code = [&](std::string_view text) -> double {
    const std::string key = key_of(text, spelling.decimal);
    if (key.empty() && column.origin == Origin::text) return NAN;
    if (key == key_of(outcome.positive)) return 1;
    if (key == key_of(outcome.negative)) return 0;
    if (missing.among_values(trim(text))) return NAN;
    if (loose_key(key) == loose_key(outcome.positive)) return 1;
    return outcome.negative.empty() || loose_key(key) == loose_key(outcome.negative) ? 0 : NAN;
  };
  std::vector<double> coded;
  if (column.type == ColumnType::text) {
    std::vector<double> of_level;
    for (const std::string& level : column.levels) of_level.push_back(code(level));
    coded.reserve(column.codes.size());
    for (const std::int32_t level : column.codes)
      coded.push_back(level < 0 ? NAN : of_level[static_cast<size_t>(level)]);
    return coded;
  }
  const auto value_of = [&](const std::string& label) {
    const std::optional<DateFields> date = DateFields::of(label);
    return (date ? date->days(DateOrder::year_first) : number_of(loose_key(label))).value_or(NAN);
  };
  const double positive = value_of(outcome.positive);
  const double negative = value_of(outcome.negative);
  const double other = outcome.negative.empty() ? 0 : NAN;
  coded = column.numbers;
  for (double& value : coded) value = value == positive ? 1 : value == negative ? 0 : std::isnan(value) ? NAN : other;
  return coded;
}

}  // namespace logis::host

bool logis::are_distinct_labels(std::string_view first, std::string_view second) {
  const std::string a = host::loose_key(first);
  const std::string b = host::loose_key(second);
  const auto is_label = [](std::string_view text) { return !host::MissingCells(Spelling{}).in_text(trim(text)); };
  return is_label(first) && is_label(second) && a != b;
}
