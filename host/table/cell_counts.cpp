#include "host/table/cell_counts.hpp"

#include <algorithm>
#include <unordered_set>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"
#include "host/table/dates.hpp"
#include "host/table/numbers.hpp"

namespace logis::host {
namespace {

constexpr size_t kLongestExample = 200;
constexpr size_t kHashesKept = 4096;             // which estimates a count of distinct values to 1.6%
constexpr double kLeastShareIfAllDiffer = 0.92;  // five times that error under one

void keep_smallest(std::vector<std::uint64_t>& hashes) {
  std::ranges::sort(hashes);
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  hashes.resize(std::min(hashes.size(), kHashesKept));
}

void count_numbers(std::span<const double> values, bool count_whole_numbers, bool mergeable, CellCounts& found) {
  const auto is_filled = [](double value) { return !std::isnan(value); };
  const auto first = std::ranges::find_if(values, is_filled);
  found.filled = static_cast<size_t>(std::ranges::count_if(values, is_filled));
  found.varies = std::any_of(first, values.end(), [&](double value) { return is_filled(value) && value != *first; });
  if (first != values.end()) found.first_number = *first;
  found.has_fraction = std::ranges::any_of(values, [](double value) {
    return std::fabs(value) < 0x1p52 && value != static_cast<double>(static_cast<std::int64_t>(value));
  });
  if (!count_whole_numbers || found.has_fraction) return;
  std::vector<double> whole;
  std::ranges::copy_if(values, std::back_inserter(whole), is_filled);
  std::ranges::sort(whole);
  found.distinct = static_cast<size_t>(std::unique(whole.begin(), whole.end()) - whole.begin());
  for (size_t k = 0; mergeable && k < found.distinct; ++k)
    found.smallest_hashes.push_back(std::hash<double>()(whole[k]));
}

/// Counts the cells of one spelling under each kind that they belong to.
void sort_cells(std::string_view text, const CellGroup& cells, const Spelling& spelling, CellCounts& found) {
  using enum CellCounts::Kind;
  const auto count_if = [&](bool holds, CellCounts::Kind kind) {
    if (holds) found.groups.at(kind).merge(cells);
  };
  std::optional<Number> point = parse_quantity(text, '.');
  std::optional<Number> comma = parse_quantity(text, ',');
  count_if(point && comma && point->value != comma->value,
           text.find('.') == std::string_view::npos ? doubtful_comma : doubtful_point);
  if (spelling.decimal != 0) (spelling.decimal == '.' ? comma : point).reset();
  const std::optional<Number>& number = point ? point : comma;
  const bool is_unmarked = number && text.find_first_of(".,") == std::string_view::npos;
  count_if(!point, not_point_number);
  count_if(!comma, not_comma_number);
  count_if(!number, not_number);
  count_if(is_unmarked, unmarked_number);
  count_if(number && is_word(number->unit), worded_number);
  count_if(!parse_boolean(text) && text != "0" && text != "1" && text != "0.0" && text != "1.0", not_boolean);
  found.has_fraction |= number && number->value != std::floor(number->value);
  if (number && (number->value != 0 || is_word(number->unit))) found.units[std::string(number->unit)].merge(cells);

  const std::optional<DateFields> date = DateFields::of(text);
  std::optional<double> earlier;
  bool differ = false;
  for (const auto& [order, kind] : {std::pair{DateOrder::day_first, not_day_first},
                                    {DateOrder::month_first, not_month_first},
                                    {DateOrder::year_first, not_year_first}}) {
    const bool is_allowed = date && (spelling.date_order == DateOrder::unknown || spelling.date_order == order);
    const DateOrder used = is_allowed && date->names_month() ? spelling.date_order : order;
    const std::optional<double> days = is_allowed ? date->days(used, spelling.first_year) : std::nullopt;
    count_if(!days, kind);
    if (!days) continue;
    if (const std::optional<int> year = earlier ? std::nullopt : date->short_year(used)) {
      count_if(true, short_year);
      count_if(is_century_doubtful(*year), doubtful_century);
    }
    differ |= earlier && earlier != days;
    earlier = days;
  }
  count_if(!earlier, not_date);
  count_if(differ, doubtful_date);
}

void count_text(const Column& column, const Spelling& spelling, size_t first_row, bool mergeable, CellCounts& found) {
  std::vector<std::pair<size_t, size_t>> uses(column.levels.size());  // the count, and the first row
  for (size_t r = 0; r < column.codes.size(); ++r) {
    const auto code = static_cast<size_t>(column.codes[r]);
    if (column.codes[r] >= 0 && uses[code].first++ == 0) uses[code].second = first_row + r + 1;
  }
  const MissingCells missing(spelling, column.origin);
  std::unordered_set<std::string_view> distinct;
  for (size_t k = 0; k < uses.size(); ++k) {
    if (uses[k].first == 0) continue;
    const std::string_view text = trim(column.levels[k]);
    const CellGroup cells{uses[k].first, uses[k].second, std::string(text.substr(0, kLongestExample))};
    if (missing.in_text(text)) {
      if (text.empty() || text == "NA")
        found.groups.at(text.empty() ? CellCounts::blank : CellCounts::spelt_na).merge(cells);
      continue;
    }
    found.filled += cells.count;
    if (distinct.insert(text).second && mergeable) found.smallest_hashes.push_back(std::hash<std::string_view>()(text));
    missing.among_values(text) ? found.groups[CellCounts::value_marker].merge(cells)
                               : sort_cells(text, cells, spelling, found);
  }
  found.distinct = distinct.size();
  found.varies = distinct.size() > 1;
}

}  // namespace

void CellGroup::merge(const CellGroup& other) {
  if (other.count > 0 && (count == 0 || other.row < row)) {
    row = other.row;
    text = other.text;
  }
  count += other.count;
}

CellCounts count_cells(const Column& column, const Spelling& spelling, size_t first_row, bool count_whole_numbers,
                       bool mergeable) {
  CellCounts found{.stored = column.type,
                   .is_category = column.is_category,
                   .is_duration = column.is_duration,
                   .decimal = column.decimal};
  if (column.type == ColumnType::text) {
    count_text(column, spelling, first_row, mergeable, found);
  } else {
    count_numbers(column.numbers, count_whole_numbers, mergeable, found);
  }
  keep_smallest(found.smallest_hashes);
  return found;
}

void CellCounts::merge(const CellCounts& later) {
  for (size_t kind = 0; kind < kinds; ++kind) groups.at(kind).merge(later.groups.at(kind));
  for (const auto& [unit, cells] : later.units) units[unit].merge(cells);
  is_category |= later.is_category;
  if (later.filled == 0) return;
  const bool is_first = filled == 0;
  if (is_first) {
    stored = later.stored;
    first_number = later.first_number;
    is_duration = later.is_duration;
  }
  if (is_duration != later.is_duration)
    refuse("a column is a duration in some parts and not in others; store it in one way");
  mixed |= later.mixed || stored != later.stored || (decimal != 0 && later.decimal != 0 && decimal != later.decimal);
  if (later.stored == ColumnType::text) stored = ColumnType::text;
  if (later.decimal != 0) decimal = later.decimal;
  has_fraction |= later.has_fraction;

  const bool no_repeats_within = distinct == filled && later.distinct == later.filled;
  filled += later.filled;
  smallest_hashes.insert(smallest_hashes.end(), later.smallest_hashes.begin(), later.smallest_hashes.end());
  keep_smallest(smallest_hashes);
  distinct = is_first ? later.distinct : smallest_hashes.size();
  if (!is_first && distinct == kHashesKept) {
    const double estimate = (kHashesKept - 1) * 0x1p64 / static_cast<double>(smallest_hashes.back());
    const bool all = no_repeats_within && estimate > kLeastShareIfAllDiffer * static_cast<double>(filled);
    distinct = all ? filled : std::min(static_cast<size_t>(estimate), filled - 1);
  }
  varies |= later.varies || mixed || (stored == ColumnType::text ? distinct > 1 : first_number != later.first_number);
}

}  // namespace logis::host
