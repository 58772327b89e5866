#include "host/design/design.hpp"

#include <algorithm>

#include "host/base/messages.hpp"
#include "host/design/levels.hpp"
#include "host/design/outcome.hpp"

namespace logis::host {
namespace {

using kernels::ColumnBlock;
using kernels::Element;

bool is_flag(BasisKind kind) { return kind == BasisKind::levels || kind == BasisKind::is_missing; }

bool all_finite(std::span<const double> values) {
  size_t others = 0;
  for (const double value : values) others += static_cast<size_t>(!(std::fabs(value) < HUGE_VAL));
  return others == 0;
}

}  // namespace

Design::Design(const Table& table, const Encoding& encoding, Unscorable unscorable, RowNumbers numbers)
    : table_(table),
      encoding_(encoding),
      unscorable_(unscorable),
      row_numbers_(numbers),
      index_(names_of(table)),
      values_(encoding.variables.size()) {}

std::span<const double> Design::numbers(const std::string& name, ColumnType type, DateOrder usual_order) {
  const Column& cells = column(name);
  std::span<const double> values = cells.numbers;
  if (cells.type == ColumnType::text) {
    Spelling given = table_.spelling;
    if (given.date_order == DateOrder::unknown) given.date_order = usual_order;
    const Spelling spelling = require_reading(count_cells(cells, given, table_.first_row), name, type);
    values = owned_numbers_.emplace_back(read_text(cells, {type, spelling}));
  }
  if (type == ColumnType::date && cells.type == ColumnType::number) {
    constexpr double kSpreadsheetEpoch = 25569;  // 1970 as a spreadsheet counts; as days since 1970, it is 2040
    const auto late = std::ranges::find_if(values, [](double days) { return days > kSpreadsheetEpoch; });
    if (late != values.end()) {
      refuse(
          "column {} held dates in the fit, but row {} has the number {}, which may be a spreadsheet's serial date; "
          "write dates as 2024-01-31",
          quote(name), row_numbers_(static_cast<size_t>(late - values.begin())), *late);
    }
  }
  if (!all_finite(values)) require_finite(values, name, row_numbers_);
  return values;
}

const Design::Values& Design::values_of(size_t variable) {
  std::optional<Values>& values = values_[variable];
  if (!values) read(encoding_.variables[variable], values.emplace());
  return *values;
}

void Design::read(const Variable& variable, Values& values) {
  const auto name = [&] { return quote(variable.column); };
  if (variable.type == ColumnType::text) {
    values.levels = match_levels(column(variable.column), variable);
    exclude([&](size_t r) { return values.levels[r] == kUnseenLevel; },
            fmt::format("{} has a level that the fit did not see (a fit with {} takes those as 'other')", name(),
                        option("pool-below")));
    exclude([&](size_t r) { return values.levels[r] == kMissingCell; },
            name() + " is missing, which it never was in the fit (no option can score those)");
    return;
  }
  values.numbers = values.original = numbers(variable.column, variable.type, variable.date_order);
  if (all_finite(values.numbers)) return;
  const auto is_missing = [&](size_t r) { return std::isnan(values.original[r]); };
  if (!encoding_.impute)
    return exclude(is_missing,
                   fmt::format("{} is missing (a fit with {} scores those)", name(), option("missing", "indicator")));
  std::vector<double>& imputed = owned_numbers_.emplace_back(values.original.begin(), values.original.end());
  RowNotice told{notice(NoticeCode::rows_imputed, "got the mean of {}, which is missing", name())};
  for (size_t r = 0; r < imputed.size(); ++r) {
    if (!is_missing(r)) continue;
    imputed[r] = variable.mean;
    ++told.rows;
  }
  values.numbers = imputed;
  notices_.push_back(told);
}

void Design::mark_unscorable(size_t row, const std::string& cause) {
  if (unscorable_ == Unscorable::refuse) refuse("in row {}, {}", row_numbers_(row), cause);
  blank_.resize(table_.rows);
  blank_[row] = true;
}

Inputs Design::inputs(const Basis& basis) {
  Inputs all;
  for (const Input& input : basis.inputs) {
    const std::span<const double> source = values_of(input.variable).numbers;
    const auto [entry, is_new] = transformed_.try_emplace({input.variable, input.transforms}, source);
    if (is_new && !input.transforms.empty()) {
      std::vector<double>& values = owned_numbers_.emplace_back(source.begin(), source.end());
      for (const Transform transform : input.transforms) {
        for (double& value : values) value = transform == Transform::log ? std::log(value) : std::sqrt(value);
      }
      exclude([&](size_t r) { return !std::isfinite(values[r]) && !std::isnan(source[r]); },
              fmt::format("{} is too small for the log or sqrt in {}",
                          quote(encoding_.variables[input.variable].column), quote(basis.label)));
      entry->second = values;
    }
    all.push_back(entry->second);
  }
  return all;
}

std::vector<ColumnBlock> Design::columns_of(const Factor& factor) {
  const Basis& basis = encoding_.bases[factor.basis];
  if (basis.kind == BasisKind::plain) return {{inputs(basis)[0].data()}};
  std::vector<ColumnBlock> columns;
  if (is_map(basis.kind)) {
    for (std::vector<double>& column : apply_map(basis, inputs(basis))) {
      columns.push_back({owned_numbers_.emplace_back(std::move(column)).data()});
    }
    return columns;
  }
  const Values& values = values_of(basis.inputs[0].variable);
  const auto width = static_cast<size_t>(encoding_.width(factor));
  std::vector<std::uint8_t>& flags = owned_flags_.emplace_back(width * table_.rows);
  for (size_t r = 0; r < table_.rows; ++r) {
    const std::int32_t j = basis.kind == BasisKind::levels ? values.levels[r] - (factor.all_levels ? 0 : 1)
                                                           : (std::isnan(values.original[r]) ? 0 : -1);
    if (j >= 0) flags[r * width + static_cast<size_t>(j)] = 1;
  }
  return {{flags.data(), Element::uint8, static_cast<std::ptrdiff_t>(width), 1, width}};
}

ColumnBlock Design::multiply(const ColumnBlock& a, const ColumnBlock& b) {
  const auto fill = [&]<class T>(std::deque<std::vector<T>>& owner) {
    std::vector<T>& product = owner.emplace_back(table_.rows);
    for (size_t r = 0; r < product.size(); ++r) product[r] = static_cast<T>(a.at(r) * b.at(r));
    return product.data();
  };
  if (a.element == Element::uint8 && b.element == Element::uint8) return {fill(owned_flags_), Element::uint8};
  return {fill(owned_numbers_)};
}

kernels::Rows Design::features() {
  kernels::Rows rows{table_.rows};
  if (encoding_.intercept) rows.add({});
  for (const Term& term : encoding_.terms) {
    std::vector<ColumnBlock> blocks = columns_of(term[0]);
    for (size_t f = 1; f < term.size(); ++f) {
      std::vector<ColumnBlock> crossed;
      for (const ColumnBlock& right : columns_of(term[f])) {
        for (size_t j = 0; j < right.width; ++j) {
          for (const ColumnBlock& left : blocks) {
            for (size_t i = 0; i < left.width; ++i) crossed.push_back(multiply(left.column(i), right.column(j)));
          }
        }
      }
      blocks = std::move(crossed);
    }
    for (const ColumnBlock& block : blocks) rows.add(block);
  }

  const std::string& offset_name = encoding_.outcome.offset;
  std::span<const double> offsets;
  if (!offset_name.empty()) {
    offsets = numbers(offset_name);
    exclude([&](size_t r) { return std::isnan(offsets[r]); }, "the offset " + quote(offset_name) + " is missing");
    rows.outcome.offsets.values = offsets.data();
  }
  if (blank_.empty()) return rows;
  std::vector<double>& marked = owned_numbers_.emplace_back(table_.rows);
  for (size_t r = 0; r < marked.size(); ++r) marked[r] = blank_[r] ? NAN : rows.outcome.offsets.at(r);
  rows.outcome.offsets.values = marked.data();
  return rows;
}

kernels::Rows Design::rows() {
  kernels::Rows all = features();
  add_outcome(all.outcome);
  return all;
}

void Design::add_outcome(kernels::OutcomeColumns& columns) {
  const Outcome& outcome = encoding_.outcome;
  if (outcome.trials.empty()) {
    columns.successes.values =
        owned_numbers_.emplace_back(code_outcome(column(outcome.column), outcome, table_.spelling)).data();
  } else {
    columns.successes.values = numbers(outcome.column).data();
    columns.trials.values = numbers(outcome.trials).data();
  }
  if (!outcome.weights.empty() && index_.contains(outcome.weights) &&
      table_.columns[index_(outcome.weights)].type != ColumnType::unread)
    columns.weights.values = numbers(outcome.weights).data();
}

double Design::bytes_per_row(const Encoding& encoding) {
  double bytes = 2 * sizeof(double);  // the outcome and the offset
  for (const Term& term : encoding.terms) {
    const auto flag = [&](const Factor& factor) { return is_flag(encoding.bases[factor.basis].kind); };
    const Basis& first = encoding.bases[term[0].basis];
    const bool borrowed =
        term.size() == 1 && first.kind == BasisKind::plain && first.inputs[0].transforms.empty() && !encoding.impute;
    const double copies = term.size() > 1 || is_map(first.kind) ? 2 : 1;  // the factors, as well as their products
    bytes += borrowed ? 0
                      : sizeof(std::int32_t) +
                            copies * encoding.width(term) * (std::ranges::all_of(term, flag) ? 1 : sizeof(double));
  }
  return bytes;
}

}  // namespace logis::host
