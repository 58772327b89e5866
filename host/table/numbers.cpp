#include "host/table/numbers.hpp"

#include <charconv>
#include <cmath>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"
#include "host/table/scanning.hpp"

namespace logis {
namespace host {
namespace {

constexpr size_t kLongestNumber = 400;
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// With a decimal comma, grouped thousands, a currency or a percent sign.
std::optional<Number> formatted_number(std::string_view text, char decimal) {
  const std::initializer_list<std::string_view> currencies{"$", "€", "£", "¥"};
  const bool bracketed = text.starts_with('(') && !take_suffix(text, {")"}).empty();
  bool negative = skip(text, {"-", "\u2212", bracketed ? "(" : "-"});
  if (!negative) skip(text, {"+"});
  std::string_view unit = take_prefix(text, currencies);
  if (!unit.empty()) {
    text = trim(text);
    negative = negative || skip(text, {"-"}) ||
               (text.ends_with(')') && skip(text, {"("}) && !take_suffix(text, {")"}).empty());
  }
  if (unit.empty()) unit = take_suffix(text, {"%"});
  if (unit.empty()) unit = take_suffix(text, currencies);
  text = trim(text);

  std::string plain(take_digits(text));
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  const std::string_view other_mark = decimal == ',' ? "." : decimal == '.' ? "," : " ";
  const size_t ungrouped = plain.size();
  while (may_group && skip(text, {other_mark, " ", "\u00a0", "\u202f", "'", "\u2019"})) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return {};
    plain += group;
  }
  const bool takes_exponent = plain.size() == ungrouped && unit != "%";
  if (skip(text, {decimal == ',' ? "," : "."})) {
    const std::string_view fraction = take_digits(text);
    if (decimal == ',' && fraction.size() == 3 && (unit == "$" || unit == "£" || unit == "¥")) return {};  // $1,200
    plain.append(".").append(fraction);
  }
  const bool infinite = plain.empty() && lower_case(text).starts_with("inf");
  if (!text.empty() && !(takes_exponent && (text[0] == 'e' || text[0] == 'E' || infinite))) return {};
  const std::optional<double> value = plain_number(plain.append(unit == "%" ? "e-2" : text));
  if (!value) return {};
  return Number{negative ? -*value : *value, unit};
}

}  // namespace

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || error == std::errc::invalid_argument) return {};
  if (error != std::errc::result_out_of_range) return value;
  const bool tiny = text.find("e-") != std::string_view::npos || text.find("E-") != std::string_view::npos;
  return tiny ? 0 : HUGE_VAL;
}

std::optional<Number> parse_number(std::string_view text, char decimal) {
  if (const std::optional<double> value = decimal == ',' ? std::nullopt : plain_number(text))
    return std::isnan(*value) ? std::nullopt : std::optional(Number{*value});
  return text.size() > kLongestNumber ? std::nullopt : formatted_number(text, decimal);
}

std::optional<Number> parse_quantity(std::string_view text, char decimal) {
  if (const std::optional<Number> number = parse_number(text, decimal)) return number;
  const size_t start = text.find_last_not_of(kLetters) + 1;
  if (start == 0 || start == text.size()) return {};
  const std::optional<Number> amount = parse_number(trim(text.substr(0, start)), decimal);
  if (!amount || !amount->unit.empty()) return {};
  return Number{amount->value, text.substr(start)};
}

bool is_word(std::string_view unit) { return !unit.empty() && kLetters.find(unit[0]) != std::string_view::npos; }

}  // namespace host

std::optional<double> parse_cell(std::string_view cell, char decimal) {
  if (const std::optional<host::Number> number = host::parse_number(trim(cell), decimal)) return number->value;
  return host::MissingCells(Spelling{}).in_text(trim(cell)) ? std::optional<double>(NAN) : std::nullopt;
}

bool append_cell(std::string_view cell, char decimal, std::vector<double>& numbers) {
  const std::optional<double> value = parse_cell(cell, decimal);
  if (value) numbers.push_back(*value);
  return value.has_value();
}

NumberColumnBuilder::NumberColumnBuilder(Column& column, const Spelling& spelling)
    : column_(&column), spelling_(&spelling), is_mark_certain_(spelling.decimal != 0) {
  column.type = ColumnType::number;
  column.decimal = spelling.decimal;
}

bool NumberColumnBuilder::append(std::string_view cell) {
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  const bool is_settled = (is_mark_certain_ && column_->decimal == '.') || std::ranges::find(cell, '.') == cell.end();
  if (error != std::errc() || end != cell.data() + cell.size() || !is_settled) return append_slowly(cell);
  column_->numbers.push_back(value);
  return true;
}

bool NumberColumnBuilder::append_slowly(std::string_view cell) {
  cell = trim(cell);
  if (const host::MissingCells missing(*spelling_); missing.among_values(cell)) {
    has_marker_ = has_marker_ || !missing.in_text(cell);
    column_->numbers.push_back(NAN);
    return true;
  }
  const size_t place = cell.find_first_of(".,");
  const char mark = place == std::string_view::npos ? column_->decimal : cell[place];
  if (column_->decimal != 0 && mark != column_->decimal) return false;
  std::string plain(cell.substr(cell.starts_with('+') ? 1 : 0, host::kLongestNumber));
  std::ranges::replace(plain, ',', '.');
  const std::optional<double> value = plain.size() < host::kLongestNumber ? host::plain_number(plain) : std::nullopt;
  if (!value) return false;
  column_->decimal = mark;
  if (!is_mark_certain_ && place != std::string_view::npos)
    is_mark_certain_ = !host::parse_number(cell, mark == '.' ? ',' : '.');
  column_->numbers.push_back(*value);
  return true;
}

bool NumberColumnBuilder::is_certain() const {
  const auto is_missing = [](double value) { return std::isnan(value); };
  return (is_mark_certain_ || column_->decimal == 0) &&
         !(has_marker_ && std::ranges::all_of(column_->numbers, is_missing));
}

}  // namespace logis
