#include "host/design/levels.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"
#include "host/table/dates.hpp"
#include "host/table/numbers.hpp"

namespace logis::host {
namespace {

using Counts = std::map<std::string, double>;

/// Short spellings, such as Aa and AA, may differ on purpose.
bool is_code(std::string_view folded_text) { return folded_text.size() <= 2 && folded_text != "no"; }

[[noreturn]] void refuse_codes(const Variable& variable, const std::vector<std::string>& spellings) {
  refuse("column {} has the levels {}, which may or may not be one level; say which with {} or keep",
         quote(variable.column), quote_list(spellings), option("letter-case", "fold"));
}

/// 2.0 in one file is 2 in another. Beside a level such as 2.1, they may be different codes.
void drop_zero_fractions(Counts& counts) {
  Counts whole;
  for (const auto& [level, count] : counts) {
    if (!parse_number(level, 0) || without_zero_fraction(level).find('.') != std::string_view::npos) return;
    whole[std::string(without_zero_fraction(level))] += count;
  }
  counts = std::move(whole);
}

/// Each group of spellings takes its commonest.
void fold_case(Counts& counts, const Variable& variable, std::vector<Notice>& notices) {
  std::map<std::string, std::vector<std::string>> spellings;
  for (const auto& [level, count] : counts) spellings[folded_level(level)].push_back(level);
  std::vector<std::string> example;
  for (const auto& [key, group] : spellings) {
    if (group.size() == 1) continue;
    if (variable.letter_case == LetterCase::automatic && is_code(key)) refuse_codes(variable, group);
    const std::string& commonest =
        *std::ranges::max_element(group, {}, [&](const std::string& level) { return counts[level]; });
    for (const std::string& level : group) {
      if (level != commonest) counts[commonest] += counts.extract(level).mapped();
    }
    if (example.empty()) example = group;
  }
  if (example.empty()) return;
  notices.push_back(notice(NoticeCode::levels_merged,
                           "in column {}, levels that differ only in case, accent encoding or a last full stop are one "
                           "level, such as {}; {} keeps them apart",
                           quote(variable.column), quote_list(example), option("letter-case", "keep")));
}

/// A level may have the digits that a float gains as a double, or a date's midnight.
std::optional<double> value_of(std::string_view text) {
  if (const std::optional<DateFields> date = DateFields::of(text)) return date->days(DateOrder::year_first);
  const std::optional<Number> number = parse_number(text, 0);
  return number ? std::optional(number->value) : std::nullopt;
}

class Matcher {
 public:
  Matcher(const Variable& variable, const Spelling& spelling, Origin origin, LetterCase letter_case)
      : variable_(variable),
        missing_(spelling, origin),
        letter_case_(letter_case == LetterCase::automatic ? variable.letter_case : letter_case) {
    for (size_t k = 0; k < variable.levels.size(); ++k) {
      const auto code = static_cast<std::int32_t>(k);
      exact_.emplace(variable.levels[k], code);
      loose_.emplace(loose_key(variable.levels[k]), code);
      const std::optional<double> value = origin == Origin::values ? value_of(variable.levels[k]) : std::nullopt;
      if (value && std::fabs(*value) < kLargestExactInteger) by_value_.emplace(*value, code);
    }
  }

  std::int32_t of_missing() const { return variable_.missing_level >= 0 ? variable_.missing_level : kMissingCell; }

  std::int32_t operator()(std::string_view cell) const {
    const std::string_view text = trim(cell);
    if (const auto found = exact_.find(text); found != exact_.end()) return found->second;
    if (missing_.in_text(text)) return of_missing();
    if (const auto found = loose_.find(loose_key(text)); found != loose_.end()) {
      const std::string& level = variable_.levels[static_cast<size_t>(found->second)];
      if (letter_case_ == LetterCase::automatic && is_code(found->first) && !parse_number(text, 0))
        refuse_codes(variable_, {level, std::string(text)});
      return found->second;
    }
    // A cell that was stored as a value has lost its spelling.
    if (const std::optional<double> value = by_value_.empty() ? std::nullopt : value_of(text)) {
      auto found = by_value_.find(*value);
      if (found == by_value_.end() && *value != std::floor(*value)) found = by_value_.find(static_cast<float>(*value));
      if (found != by_value_.end()) return found->second;
    }
    return variable_.other_level >= 0 ? variable_.other_level : kUnseenLevel;
  }

 private:
  std::string loose_key(std::string_view text) const {
    return letter_case_ == LetterCase::keep ? std::string(without_zero_fraction(text))
                                            : folded_level(without_zero_fraction(text));
  }

  const Variable& variable_;
  MissingCells missing_;
  LetterCase letter_case_;
  std::unordered_map<std::string_view, std::int32_t> exact_;
  std::unordered_map<std::string, std::int32_t> loose_;
  std::unordered_map<double, std::int32_t> by_value_;
};

/// As declared; or else in numeric order if all are numbers; or else as they are.
void sort_levels(std::vector<std::string>& levels, const std::vector<std::string>& declared) {
  std::map<std::string_view, double> place;
  for (const std::string& level : declared) place.emplace(without_zero_fraction(level), place.size());
  const auto number = [](const std::string& level) { return parse_number(level, 0).value_or(Number{NAN}).value; };
  if (std::ranges::none_of(levels, [&](const std::string& level) { return std::isnan(number(level)); }))
    std::ranges::stable_sort(levels, {}, number);
  std::ranges::stable_sort(levels, {}, [&](const std::string& level) {
    const auto found = place.find(without_zero_fraction(level));
    return found == place.end() ? HUGE_VAL : found->second;
  });
}

}  // namespace

void LevelCounts::merge(const LevelCounts& later) {
  for (const auto& [level, count] : later.of_level) of_level[level] += count;
  missing += later.missing;
  if (later.declared.size() > declared.size()) declared = later.declared;
}

LevelCounts count_levels(const Column& column, std::span<const double> frequencies) {
  const Column converted = column.type == ColumnType::text ? Column{} : as_text(column);
  const Column& text = column.type == ColumnType::text ? column : converted;
  LevelCounts counts;
  std::vector<double> of_code(text.levels.size());
  for (size_t r = 0; r < text.codes.size(); ++r)
    (text.codes[r] < 0 ? counts.missing : of_code[static_cast<size_t>(text.codes[r])]) += frequencies[r];
  for (size_t k = 0; k < of_code.size(); ++k) {
    if (of_code[k] > 0) counts.of_level[std::string(trim(text.levels[k]))] += of_code[k];
    if (text.is_ordered) counts.declared.emplace_back(trim(text.levels[k]));
  }
  return counts;
}

void choose_levels(Variable& variable, LevelCounts found, const TableOptions& options, std::vector<Notice>& notices) {
  Counts& counts = found.of_level;
  drop_zero_fractions(counts);
  variable.letter_case = options.letter_case;
  if (variable.letter_case != LetterCase::keep) fold_case(counts, variable, notices);
  std::vector<std::string>& levels = variable.levels;
  double pooled = 0;
  for (const auto& [level, count] : counts) {
    if (count >= options.pool_below) levels.push_back(level);
    pooled += count < options.pool_below ? count : 0;
  }
  if (levels.size() > kMaxCoefficients) {
    refuse("column {} has {} levels, and a model may have {} coefficients; use {} or {}", quote(variable.column),
           levels.size(), kMaxCoefficients, option("pool-below"), option("drop"));
  }
  if (pooled > 0) {
    notices.push_back(notice(NoticeCode::levels_pooled, "in column {}, {} with under {} rows became 'other', by {}",
                             quote(variable.column), count_of(counts.size() - levels.size(), "level"),
                             options.pool_below, option("pool-below")));
  }
  sort_levels(levels, found.declared);
  if (pooled > 0 && std::ranges::count(levels, "other") == 0) counts[levels.emplace_back("other")] = 0;
  if (pooled > 0) counts["other"] += pooled;
  std::string missing = "missing";
  while (counts.contains(missing)) missing = fmt::format("({})", missing);
  if (found.missing > 0) counts[levels.emplace_back(missing)] = found.missing;

  if (const auto reference = options.references.find(variable.column); reference != options.references.end()) {
    const Spelling usual;
    const std::int32_t position = Matcher(variable, usual, Origin::strings, options.letter_case)(reference->second);
    if (position < 0) {
      refuse("{}: column {} has no level {}{}", option("reference"), quote(variable.column), quote(reference->second),
             hint(levels, reference->second));
    }
    std::rotate(levels.begin(), levels.begin() + position, levels.begin() + position + 1);
  }
  const auto position_of = [&](const std::string& level) {
    return static_cast<int>(std::ranges::find(levels, level) - levels.begin());
  };
  variable.other_level = pooled > 0 ? position_of("other") : -1;
  variable.missing_level = found.missing > 0 ? position_of(missing) : -1;
  for (const std::string& level : levels) variable.shares.push_back(counts[level]);
  const double total = std::accumulate(variable.shares.begin(), variable.shares.end(), 0.0);
  for (double& share : variable.shares) share /= total;
}

const std::string& find_level(const Variable& variable, const std::string& text, std::string_view context) {
  const Spelling usual;
  const std::int32_t level = Matcher(variable, usual, Origin::strings, LetterCase::keep)(text);
  if (level < 0 || (level == variable.other_level && text != variable.levels[static_cast<size_t>(level)]))
    refuse("{}: column {} has no level {}{}", context, quote(variable.column), quote(text),
           hint(variable.levels, text));
  return variable.levels[static_cast<size_t>(level)];
}

std::vector<std::int32_t> match_levels(const Column& text, const Variable& variable, const Spelling& spelling,
                                       LetterCase letter_case) {
  const Matcher match(variable, spelling, text.origin, letter_case);
  std::vector<bool> is_used(text.levels.size() + 1);
  for (const std::int32_t code : text.codes) is_used[static_cast<size_t>(std::max(code + 1, 0))] = true;
  std::vector<std::int32_t> of_code{match.of_missing()};
  for (size_t k = 0; k < text.levels.size(); ++k) of_code.push_back(is_used[k + 1] ? match(text.levels[k]) : 0);
  return of_code;
}

}  // namespace logis::host
