#include "host/design/design.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "host/base/messages.hpp"
#include "host/design/levels.hpp"
#include "host/design/outcome.hpp"
#include "host/table/cells.hpp"

namespace logis::host {
namespace {

using kernels::ColumnBlock;
using kernels::Element;

bool is_flag(BasisKind kind) { return kind == BasisKind::levels || kind == BasisKind::is_missing; }

bool all_finite(std::span<const double> values) {
  return (Eigen::ArrayXd::Map(values.data(), std::ssize(values)) * 0).sum() == 0;
}

}  // namespace

Design::Design(const Table& table, const Encoding& encoding, DesignRules rules, RowNumbers numbers)
    : table_(table),
      encoding_(encoding),
      rules_(rules),
      spelling_(table.spelling),
      row_numbers_(numbers),
      index_(encoding.index_in(names_of(table))),
      values_(encoding.variables.size()) {
  if (!spelling_.missing_markers) spelling_.missing_markers = encoding.missing_markers;
}

/// Null for one of the table's own columns. A fit's filter has made its computed ones so.
const DerivedColumn* Design::derived(const std::string& name) const {
  const std::vector<DerivedColumn>& all = encoding_.outcome.derived;
  const auto found = std::ranges::find(all, name, &DerivedColumn::name);
  return found == all.end() || index_.contains(name) || columns_in(found->expression) == std::vector{name} ? nullptr
                                                                                                           : &*found;
}

bool Design::has(const std::string& name) const {
  const auto is_read = [&](const std::string& own) {
    return !own.empty() && index_.has_one(own) && table_.columns[index_(own)].type != ColumnType::unread;
  };
  return derived(name) == nullptr ? is_read(name) : std::ranges::all_of(columns_in(derived(name)->expression), is_read);
}

std::span<const double> Design::numbers(const std::string& name, ColumnType type) {
  if (const DerivedColumn* computed = derived(name)) {
    Expression expression = computed->expression;
    for (Operation& step : expression)
      step.value = step.kind == Operation::is_level ? NAN : step.value;  // a missing label gives no outcome
    const auto text_of = [this](const std::string& own) {
      Column text = as_text(column(own));
      clear_missing_levels(text, spelling_, false);
      return text;
    };
    return owned_numbers_.emplace_back(
        evaluate(expression, {table_.rows, [this](const std::string& own) { return numbers(own); }, text_of}));
  }
  const auto [entry, is_new] = numbers_.try_emplace(name, column(name).numbers);
  std::span<const double>& values = entry->second;
  if (!is_new) return values;
  if (!rules_.is_filtered) {
    const auto notation = encoding_.notations.find(name);
    const Reading fitted{type, notation == encoding_.notations.end() ? Notation{} : notation->second};
    if (auto read = read_as_fitted(column(name), fitted, spelling_, table_.first_row))
      values = owned_numbers_.emplace_back(std::move(*read));
  }
  if (!all_finite(values)) require_finite(values, name, row_numbers_);
  return values;
}

Column Design::labels(const std::string& name) const {
  Column text = as_text(column(name));
  const auto variable = std::ranges::find_if(
      encoding_.variables, [&](const Variable& each) { return each.column == name && each.type == ColumnType::text; });
  if (variable != encoding_.variables.end()) {
    const std::vector<std::int32_t> matched = match_levels(text, *variable, spelling_, rules_.letter_case);
    for (size_t k = 0; k < text.levels.size(); ++k) {
      const std::int32_t level = matched[k + 1];
      if (level >= 0 && level != variable->other_level && level != variable->missing_level)
        text.levels[k] = variable->levels[static_cast<size_t>(level)];
    }
    clear_missing_levels(text, spelling_, std::ranges::count(variable->levels, "NA") > 0);
  } else if (std::ranges::any_of(encoding_.groupings,
                                 [&](const Grouping& each) { return std::ranges::count(each.columns, name) > 0; })) {
    for (std::string& level : text.levels) level = std::string(level_label(level));
  }
  return text;
}

Table Design::filtered_rows(std::span<const size_t> rows) {
  Table part{rows.size(), {}, spelling_, table_.first_row + (rows.empty() ? 0 : rows[0])};
  for (const std::string& name : encoding_.columns()) {
    const auto read = numbers_.find(name);
    Column& cut = part.columns.emplace_back(read == numbers_.end() ? take_cells(column(name), rows) : Column{});
    cut.name = name;
    for (size_t k = 0; k < rows.size() && read != numbers_.end(); ++k) cut.numbers.push_back(read->second[rows[k]]);
  }
  return part;
}

const Design::Values& Design::values_of(size_t variable) {
  std::optional<Values>& values = values_[variable];
  if (values) return *values;
  const Variable& own = encoding_.variables[variable];
  const bool defers = rules_.defers_unseen_levels && !encoding_.varies(variable);
  own.type == ColumnType::text ? read_levels(own, defers, values.emplace()) : read_numbers(own, values.emplace());
  if (defers && std::ranges::any_of(values->levels, [](std::int32_t level) { return level < 0; }))
    with_unseen_levels_.push_back(variable);
  return *values;
}

std::map<std::vector<size_t>, std::vector<size_t>> Design::rows_with_unseen_levels() const {
  std::map<std::vector<size_t>, std::vector<size_t>> rows;
  std::vector<size_t> variables;
  for (size_t r = 0; r < table_.rows && !with_unseen_levels_.empty(); ++r) {
    variables.clear();
    for (const size_t v : with_unseen_levels_) {
      if (const std::optional<Values>& values = values_[v]; values && values->levels[r] < 0) variables.push_back(v);
    }
    if (!variables.empty() && !is_blank(r)) rows[variables].push_back(r);
  }
  return rows;
}

/// A column as text, unless its cells are that already. One that the model also takes as values had its levels spelt
/// from those.
std::optional<Column> Design::spelt(const std::string& name) {
  const auto as_values = !encoding_.notations.contains(name)
                             ? encoding_.variables.end()
                             : std::ranges::find_if(encoding_.variables, [&](const Variable& other) {
                                 return other.column == name && other.type != ColumnType::text;
                               });
  if (as_values != encoding_.variables.end()) {
    const std::span<const double> read = numbers(name, as_values->type);
    return as_text({name, as_values->type, {read.begin(), read.end()}});
  }
  return column(name).type == ColumnType::text ? std::nullopt : std::optional(as_text(column(name)));
}

void Design::read_levels(const Variable& variable, bool defers_unseen, Values& values) {
  const std::optional<Column> own = spelt(variable.column);
  const Column& text = own ? *own : column(variable.column);
  const std::vector<std::int32_t> matched = match_levels(text, variable, spelling_, rules_.letter_case);
  values.levels = text.codes;
  for (std::int32_t& code : values.levels) code = matched[static_cast<size_t>(std::max(code + 1, 0))];

  std::vector<std::string> unseen;
  for (size_t k = 0; k < text.levels.size() && unseen.size() < RowNotice::kMostExamples; ++k) {
    if (matched[k + 1] == kUnseenLevel) unseen.emplace_back(trim(text.levels[k]));
  }
  const auto report = [&](std::int32_t kind, std::string_view what, const std::vector<std::string>& examples) {
    const std::string cause = fmt::format("{} {}", quote(variable.column), what);
    if (!defers_unseen) return exclude([&](size_t r) { return values.levels[r] == kind; }, cause, examples);
    if (const auto rows = static_cast<size_t>(std::ranges::count(values.levels, kind)); rows > 0)
      notices_.push_back(
          {{NoticeCode::unseen_levels, "got a level drawn from the fit's rows, since " + cause}, rows, examples});
  };
  report(kUnseenLevel, "has one that the fit did not see", unseen);
  report(kMissingCell, "is missing, which it never was in the fit", {});
}

void Design::read_numbers(const Variable& variable, Values& values) {
  const auto name = [&] { return quote(variable.column); };
  values.numbers = values.original = numbers(variable.column, variable.type);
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
  if (rules_.refuses) refuse("in row {}, {}", row_numbers_(row), cause);
  blank_.resize(table_.rows);
  blank_[row] = true;
}

RowCells Design::cells() {
  const auto numbers_of = [this](const std::string& name) {
    const auto variable = std::ranges::find_if(encoding_.variables, [&](const Variable& each) {
      return each.column == name && each.type != ColumnType::text;
    });
    return variable == encoding_.variables.end()
               ? numbers(name)
               : values_of(static_cast<size_t>(variable - encoding_.variables.begin())).numbers;
  };
  return {table_.rows, numbers_of, [this](const std::string& name) { return labels(name); }};
}

Inputs Design::inputs(const Basis& basis) {
  Inputs all;
  for (const Input& input : basis.inputs) {
    const auto [entry, is_new] = computed_.try_emplace(&input);
    if (is_new && input.expression.empty()) entry->second = values_of(input.variable).numbers;
    if (is_new && !input.expression.empty()) {
      std::vector<double>& values = owned_numbers_.emplace_back(evaluate(input.expression, cells()));
      // A row that lacks a cell has been told so.
      exclude([&](size_t r) { return !std::isfinite(values[r]) && !is_blank(r); },
              fmt::format("{} is too small or too large for {} to be a finite number",
                          quote_list(columns_in(input.expression)), quote(basis.label)));
      entry->second = values;
    }
    all.push_back(entry->second);
  }
  return all;
}

std::vector<std::int32_t> Design::intervals_of(const Basis& basis) {
  const std::span<const double> x = inputs(basis)[0];
  std::vector<std::int32_t> intervals(x.size());
  std::ranges::transform(x, intervals.begin(), [&](double value) { return interval_of(basis, value); });
  exclude([&](size_t r) { return intervals[r] < 0 && !is_blank(r); },
          fmt::format("the value lies outside the breaks of {}; -Inf and Inf can be breaks", quote(basis.label)));
  return intervals;
}

/// Empty if the model has none.
std::span<const double> Design::offsets() {
  const std::string& name = encoding_.outcome.offset;
  std::span<const double> sum;
  if (!name.empty()) {
    sum = numbers(name);
    exclude([&](size_t r) { return std::isnan(sum[r]); }, "the offset " + quote(name) + " is missing");
  }
  for (const size_t basis : encoding_.offsets) {
    const std::span<const double> own = inputs(encoding_.bases[basis])[0];
    std::vector<double>& larger = owned_numbers_.emplace_back(own.begin(), own.end());
    std::ranges::transform(sum, larger, larger.begin(), std::plus());
    sum = larger;
  }
  return sum;
}

std::vector<ColumnBlock> Design::columns_of(const Factor& factor) {
  const Basis& basis = encoding_.bases[factor.basis];
  if (basis.kind == BasisKind::plain) {
    const std::span<const double> x = inputs(basis)[0];
    if (factor.centre == 0 && !factor.all_levels) return {{x.data()}};
    const auto [entry, is_new] = shifted_.try_emplace({factor.basis, factor.centre}, x.begin(), x.end());
    for (size_t r = 0; r < x.size() && is_new; ++r)
      entry->second[r] = factor.all_levels ? 1 - x[r] : x[r] - factor.centre;
    if (factor.all_levels) return {{entry->second.data()}, {x.data()}};
    return {{entry->second.data()}};
  }
  std::vector<ColumnBlock> columns;
  if (is_map(basis.kind) && basis.kind != BasisKind::cut) {
    for (std::vector<double>& column : apply_map(basis, inputs(basis))) {
      columns.push_back({owned_numbers_.emplace_back(std::move(column)).data()});
    }
    return columns;
  }
  const Values intervals{.levels = basis.kind == BasisKind::cut ? intervals_of(basis) : std::vector<std::int32_t>()};
  const Values& values = basis.kind == BasisKind::cut ? intervals : values_of(basis.inputs[0].variable);
  const auto width = static_cast<size_t>(encoding_.width(factor));
  std::vector<std::uint8_t>& flags = owned_flags_.emplace_back(width * table_.rows);
  for (size_t r = 0; r < table_.rows; ++r) {
    const std::int32_t j = basis.kind != BasisKind::is_missing ? values.levels[r] - (factor.all_levels ? 0 : 1)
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

void Design::add_columns(bool intercept, const std::vector<Term>& terms, kernels::Rows& rows) {
  if (intercept) rows.add({});
  for (const Term& term : terms) {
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
}

GroupIndex Design::levels_of(const Grouping& grouping) {
  if (grouping.category) {
    const std::vector<std::int32_t>& levels = values_of(*grouping.category).levels;
    return {{levels.begin(), levels.end()}};
  }
  std::vector<Column> texts;
  for (const std::string& name : grouping.columns) {
    std::optional<Column> own = spelt(name);
    clear_missing_levels(own ? texts.emplace_back(std::move(*own)) : texts.emplace_back(column(name)), spelling_,
                         grouping.keeps_na);
  }
  const bool are_all_new = is_within(grouping, rules_.new_levels);
  GroupIndex index = find_levels(grouping, label_rows(texts), are_all_new, table_.first_row);
  if (index.new_labels.empty() || are_all_new) return index;
  if (!rules_.is_filtered && !rules_.defers_unseen_levels) {
    exclude([&](size_t r) { return index.of_row[r] >= grouping.levels.size() && !is_blank(r); },
            quote(grouping.name()) + " is blank, or has a level that the fit did not see");
    return index;
  }
  RowNotice told{notice(NoticeCode::unseen_levels,
                        "got the average over all the levels that {} could have, since theirs is new",
                        quote(grouping.name()))};
  for (const std::uint32_t level : index.of_row) told.rows += level < grouping.levels.size() ? 0 : 1;
  for (const std::string& label : index.new_labels) {
    if (told.examples.size() < RowNotice::kMostExamples && !label.starts_with(' ')) told.examples.push_back(label);
  }
  notices_.push_back(std::move(told));
  return index;
}

kernels::Rows Design::features() {
  kernels::Rows rows{table_.rows};
  effect_columns_ = rows;
  add_columns(encoding_.intercept, encoding_.terms, rows);
  for (const Grouping& grouping : encoding_.groupings) {
    if (grouping.category) {
      std::vector<std::uint8_t>& flags = owned_flags_.emplace_back();
      for (const std::int32_t level : values_of(*grouping.category).levels) flags.push_back(level > 0 ? 1 : 0);
      effect_columns_.add({flags.data(), Element::uint8});
      continue;
    }
    if (!rules_.is_filtered && !rules_.defers_unseen_levels)
      levels_of(grouping);  // so that rows of new ones are marked
    for (const VaryingPart& part : grouping.parts) add_columns(part.intercept, part.terms, effect_columns_);
  }

  rows.outcome.offsets.values = offsets().data();
  if (blank_.empty()) return rows;
  std::vector<double>& marked = owned_numbers_.emplace_back(table_.rows);
  for (size_t r = 0; r < marked.size(); ++r) marked[r] = blank_[r] ? NAN : rows.outcome.offsets.at(r);
  rows.outcome.offsets.values = marked.data();
  return rows;
}

kernels::Rows Design::rows() {
  kernels::Rows all = features();
  add_outcome(all.outcome);
  if (encoding_.groupings.empty()) return all;
  for (const ColumnBlock& block : effect_columns_.features) all.add(block);
  for (const Grouping& grouping : encoding_.groupings) {
    const GroupIndex index = levels_of(grouping);
    if (!index.new_labels.empty()) refuse("the data changed during the fit");
    all.add({owned_numbers_.emplace_back(index.of_row.begin(), index.of_row.end()).data()});
  }
  std::vector<double>& numbers = owned_numbers_.emplace_back(table_.rows);
  for (size_t r = 0; r < numbers.size(); ++r) numbers[r] = static_cast<double>(row_numbers_(r));
  all.add({numbers.data()});
  return all;
}

void Design::add_outcome(kernels::OutcomeColumns& columns) {
  const Outcome& outcome = encoding_.outcome;
  if (outcome.trials.empty() && outcome.derived.empty()) {
    columns.successes.values =
        owned_numbers_.emplace_back(code_outcome(column(outcome.column), outcome, spelling_)).data();
  } else {
    columns.successes.values = numbers(outcome.column).data();
    if (!outcome.trials.empty()) columns.trials.values = numbers(outcome.trials).data();
  }
  if (!has(outcome.weights)) return;
  std::span<const double> weights = numbers(outcome.weights);
  if (outcome.weight_scale != 1) {
    std::vector<double>& scaled = owned_numbers_.emplace_back(weights.begin(), weights.end());
    for (double& weight : scaled) weight *= outcome.weight_scale;
    weights = scaled;
  }
  columns.weights.values = weights.data();
}

double Design::bytes_per_row(const Encoding& encoding) {
  double bytes = 2 * sizeof(double);  // the outcome and the offset
  for (const Term& term : encoding.terms) {
    const auto flag = [&](const Factor& factor) { return is_flag(encoding.bases[factor.basis].kind); };
    const Basis& first = encoding.bases[term[0].basis];
    const bool borrowed = term.size() == 1 && first.kind == BasisKind::plain && first.inputs[0].expression.empty() &&
                          !encoding.impute && !term[0].all_levels;
    const double copies = term.size() > 1 || is_map(first.kind) ? 2 : 1;  // the factors, as well as their products
    bytes += borrowed ? 0
                      : sizeof(std::int32_t) +
                            copies * encoding.width(term) * (std::ranges::all_of(term, flag) ? 1 : sizeof(double));
  }
  for (const Grouping& grouping : encoding.groupings)
    bytes += 2 * sizeof(double) * static_cast<double>(encoding.effect_count(grouping) + 1);
  return bytes;
}

}  // namespace logis::host
