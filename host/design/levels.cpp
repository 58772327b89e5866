#include "host/design/levels.hpp"

#include <algorithm>
#include <unordered_map>

#include "host/base/messages.hpp"
#include "host/table/cell_counts.hpp"
#include "host/table/cells.hpp"

namespace logis::host {
namespace {

/// 2.0 in one file is 2 in another.
void drop_zero_fractions(LevelCounts& counts) {
  LevelCounts whole;
  for (const auto& [level, count] : counts) {
    if (!level.empty() && without_zero_fraction(level) == level) return;
    whole[std::string(without_zero_fraction(level))] += count;
  }
  counts = std::move(whole);
}

/// Each group of spellings takes its commonest.
void fold_case(LevelCounts& counts, const Variable& variable, LetterCase wanted, std::vector<Notice>& notices) {
  std::map<std::string, std::vector<std::string>> spellings;
  for (const auto& [level, count] : counts) spellings[folded(level)].push_back(level);
  std::vector<std::string> example;
  for (const auto& [key, group] : spellings) {
    if (group.size() == 1) continue;
    if (wanted == LetterCase::automatic && key.size() <= 2 && key != "no") {  // a word, and no code
      refuse("column {} has the levels {}, which may or may not be one level; say which with {} or keep",
             quote(variable.column), quote_list(group), option("letter-case", "fold"));
    }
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

/// The position of a level, which is appended if it is not there.
int place(std::vector<std::string>& levels, const std::string& level) {
  if (std::ranges::find(levels, level) == levels.end()) levels.push_back(level);
  return static_cast<int>(std::ranges::find(levels, level) - levels.begin());
}

/// A level may have the digits that a float gains as a double, or a date's midnight.
bool spell_one_value(std::string_view level, std::string_view typed_cell) {
  const std::optional<double> number = parse_cell(typed_cell, 0);
  if (!number) {
    const std::optional<double> days = parse_date(typed_cell).day_first;
    return days && days == parse_date(level).day_first;
  }
  const bool is_fraction = *number != std::floor(*number);
  return parse_cell(level, 0) == number || (is_fraction && parse_cell(level, 0) == static_cast<float>(*number));
}

class Matcher {
 public:
  explicit Matcher(const Variable& variable) : variable_(variable) {
    for (size_t k = 0; k < variable.levels.size(); ++k) {
      exact_.emplace(variable.levels[k], static_cast<std::int32_t>(k));
      loose_.emplace(loose_key(variable.levels[k]), static_cast<std::int32_t>(k));
    }
  }

  /// `typed` cells were stored as numbers or dates, and have lost their spelling.
  std::int32_t operator()(std::string_view cell, bool typed = false) const {
    const std::string_view text = trim(cell);
    if (is_missing(text)) return variable_.missing_level >= 0 ? variable_.missing_level : kMissingCell;
    if (const auto found = exact_.find(text); found != exact_.end()) return found->second;
    if (const auto found = loose_.find(loose_key(text)); found != loose_.end()) return found->second;
    for (size_t k = 0; typed && k < variable_.levels.size(); ++k) {
      if (spell_one_value(variable_.levels[k], text)) return static_cast<std::int32_t>(k);
    }
    return variable_.other_level >= 0 ? variable_.other_level : kUnseenLevel;
  }

 private:
  std::string loose_key(std::string_view text) const {
    return variable_.exact_case ? std::string(without_zero_fraction(text)) : folded(without_zero_fraction(text));
  }

  const Variable& variable_;
  std::unordered_map<std::string_view, std::int32_t> exact_;
  std::unordered_map<std::string, std::int32_t> loose_;
};

}  // namespace

LevelCounts count_levels(const Column& column, std::span<const double> frequencies) {
  const Column converted = column.type == ColumnType::text ? Column{} : as_text(column);
  const Column& text = column.type == ColumnType::text ? column : converted;
  std::vector<double> of_code(text.levels.size() + 1);
  for (size_t r = 0; r < text.codes.size(); ++r)
    of_code[static_cast<size_t>(std::max(text.codes[r] + 1, 0))] += frequencies[r];
  LevelCounts counts;
  for (size_t k = 0; k < of_code.size(); ++k) {
    const std::string_view level = k == 0 ? "" : trim(text.levels[k - 1]);
    if (of_code[k] > 0) counts[std::string(is_missing(level) ? "" : level)] += of_code[k];
  }
  return counts;
}

void choose_levels(Variable& variable, LevelCounts counts, const TableOptions& options, std::vector<Notice>& notices) {
  drop_zero_fractions(counts);
  variable.exact_case = options.letter_case == LetterCase::keep;
  if (!variable.exact_case) fold_case(counts, variable, options.letter_case, notices);
  const bool has_missing = counts.erase("") > 0;
  std::vector<std::string>& levels = variable.levels;
  for (const auto& [level, count] : counts) {
    if (count >= options.pool_below) levels.push_back(level);
  }
  if (levels.size() > kMaxCoefficients) {
    refuse("column {} has {} levels, and a model may have {} coefficients; use {} or {}", quote(variable.column),
           levels.size(), kMaxCoefficients, option("pool-below"), option("drop"));
  }
  const bool pooled = levels.size() < counts.size();
  if (pooled) {
    notices.push_back(notice(NoticeCode::levels_pooled, "in column {}, {} with under {} rows became 'other', by {}",
                             quote(variable.column), count_of(counts.size() - levels.size(), "level"),
                             options.pool_below, option("pool-below")));
  }
  if (std::ranges::all_of(levels, [](const std::string& level) { return parse_cell(level, 0).has_value(); })) {
    std::ranges::stable_sort(levels, {}, [](const std::string& level) { return parse_cell(level, 0).value_or(0); });
  }
  if (pooled) place(levels, "other");
  if (has_missing) place(levels, "missing");

  if (const auto reference = options.references.find(variable.column); reference != options.references.end()) {
    const std::int32_t position = Matcher(variable)(reference->second);
    if (position < 0) {
      refuse("{}: column {} has no level {}{}", option("reference"), quote(variable.column), quote(reference->second),
             hint(levels, reference->second));
    }
    std::rotate(levels.begin(), levels.begin() + position, levels.begin() + position + 1);
  }
  variable.other_level = pooled ? place(levels, "other") : -1;
  variable.missing_level = has_missing ? place(levels, "missing") : -1;
}

std::vector<std::int32_t> match_levels(const Column& column, const Variable& variable) {
  const bool typed = column.type != ColumnType::text;
  const Column converted = typed ? as_text(column) : Column{};
  const Column& text = typed ? converted : column;
  const Matcher match(variable);
  std::vector<std::int32_t> of_code{match("")};
  for (const std::string& level : text.levels) of_code.push_back(match(level, typed));
  std::vector<std::int32_t> codes = text.codes;
  for (std::int32_t& code : codes) code = of_code[static_cast<size_t>(std::max(code + 1, 0))];
  return codes;
}

}  // namespace logis::host
