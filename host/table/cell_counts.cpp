#include "host/table/cell_counts.hpp"

#include <algorithm>
#include <unordered_set>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"

namespace logis::host {
namespace {

constexpr double kStrayShare = 0.05;  // under it, cells that do not fit a type are slips in a column of that type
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
  if (!count_whole_numbers) return;
  std::vector<double> whole;
  std::ranges::copy_if(values, std::back_inserter(whole), [](double value) { return value == std::floor(value); });
  if (whole.size() < found.filled) return;
  std::ranges::sort(whole);
  found.distinct = static_cast<size_t>(std::unique(whole.begin(), whole.end()) - whole.begin());
  for (size_t k = 0; mergeable && k < found.distinct; ++k)
    found.smallest_hashes.push_back(std::hash<double>()(whole[k]));
}

void count_text(const Column& column, const Spelling& spelling, size_t first_row, bool mergeable, CellCounts& found) {
  std::vector<size_t> count(column.levels.size());
  std::vector<size_t> first(column.levels.size());
  for (size_t r = 0; r < column.codes.size(); ++r) {
    const auto code = static_cast<size_t>(column.codes[r]);
    if (column.codes[r] >= 0 && count[code]++ == 0) first[code] = first_row + r + 1;
  }
  std::unordered_set<std::string_view> distinct;
  for (size_t k = 0; k < count.size(); ++k) {
    const std::string_view text = trim(column.levels[k]);
    if (count[k] == 0 || is_missing(text)) continue;
    found.filled += count[k];
    if (distinct.insert(text).second && mergeable) found.smallest_hashes.push_back(std::hash<std::string_view>()(text));
    const auto note = [&](Misfits& misfits, bool fits) {
      if (!fits) misfits.add(count[k], first[k], text);
    };
    const std::optional<double> point = spelling.decimal == ',' ? std::nullopt : parse_cell(text, '.');
    const std::optional<double> comma = spelling.decimal == '.' ? std::nullopt : parse_cell(text, ',');
    const DateReadings date = parse_date(text);
    note(found.as_point_numbers, point.has_value());
    note(found.as_comma_numbers, comma.has_value());
    note(found.ambiguous_numbers, !point || !comma || *point == *comma);
    found.has_comma |= comma && text.find(',') != std::string_view::npos;
    note(found.as_booleans, parse_boolean(text).has_value());
    note(found.as_day_first, date.day_first.has_value());
    note(found.as_month_first, date.month_first.has_value());
    note(found.ambiguous_dates, !date.day_first || !date.month_first || *date.day_first == *date.month_first);
  }
  found.distinct = distinct.size();
  found.varies = distinct.size() > 1;
}

const Misfits& as_numbers(const CellCounts& counts) {
  return counts.as_comma_numbers.count < counts.as_point_numbers.count ? counts.as_comma_numbers
                                                                       : counts.as_point_numbers;
}

const Misfits& as_dates(const CellCounts& counts, DateOrder order) {
  const bool month_first = order == DateOrder::unknown ? counts.as_month_first.count < counts.as_day_first.count
                                                       : order == DateOrder::month_first;
  return month_first ? counts.as_month_first : counts.as_day_first;
}

std::string cure_for_stray_text() {
  return fmt::format(", or name the column in {} or {}", option("categorical"), option("drop"));
}

[[noreturn]] void refuse_misfit(const Misfits& misfits, const std::string& name, std::string_view what,
                                std::string_view cure) {
  refuse("column {} holds {}, but row {} has {}{}; correct or empty such cells{}", quote(name), what, misfits.row,
         quote(misfits.text), misfits.count > 1 ? fmt::format(" (one of {})", misfits.count) : "", cure);
}

}  // namespace

void Misfits::add(size_t cells, size_t first_row, std::string_view cell) {
  if (cells > 0 && (count == 0 || first_row < row)) {
    row = first_row;
    text = cell.substr(0, kLongestExample);
  }
  count += cells;
}

CellCounts count_cells(const Column& column, const Spelling& spelling, size_t first_row, bool count_whole_numbers,
                       bool mergeable) {
  CellCounts found{column.type, spelling, false, column.is_category};
  if (column.type == ColumnType::text) {
    count_text(column, spelling, first_row, mergeable, found);
  } else {
    count_numbers(column.numbers, count_whole_numbers, mergeable, found);
  }
  keep_smallest(found.smallest_hashes);
  return found;
}

void CellCounts::merge(const CellCounts& later) {
  if (filled == 0 || later.filled == 0) {
    if (later.filled > 0) *this = later;
    return;
  }
  mixed |= later.mixed || (stored == ColumnType::text) != (later.stored == ColumnType::text);
  is_category |= later.is_category;
  if (later.stored == ColumnType::text) stored = ColumnType::text;
  if (spelling.decimal != later.spelling.decimal) spelling.decimal = 0;
  for (const auto kind : {&CellCounts::as_point_numbers, &CellCounts::as_comma_numbers, &CellCounts::as_booleans,
                          &CellCounts::as_day_first, &CellCounts::as_month_first, &CellCounts::ambiguous_numbers,
                          &CellCounts::ambiguous_dates}) {
    (this->*kind).add((later.*kind).count, (later.*kind).row, (later.*kind).text);
  }
  has_comma |= later.has_comma;

  const bool no_repeats_within = distinct == filled && later.distinct == later.filled;
  filled += later.filled;
  smallest_hashes.insert(smallest_hashes.end(), later.smallest_hashes.begin(), later.smallest_hashes.end());
  keep_smallest(smallest_hashes);
  distinct = smallest_hashes.size();
  if (distinct == kHashesKept) {
    const double estimate = (kHashesKept - 1) * 0x1p64 / static_cast<double>(smallest_hashes.back());
    const bool all = no_repeats_within && estimate > kLeastShareIfAllDiffer * static_cast<double>(filled);
    distinct = all ? filled : std::min(static_cast<size_t>(estimate), filled - 1);
  }
  varies |= later.varies || mixed || (stored == ColumnType::text ? distinct > 1 : first_number != later.first_number);
}

Reading infer_reading(const CellCounts& counts, const std::string& name) {
  const Spelling& given = counts.spelling;
  if (counts.stored != ColumnType::text) return {counts.stored, given};
  const auto is_mostly = [&](const Misfits& misfits) {
    return misfits.count == 0 || static_cast<double>(misfits.count) < kStrayShare * static_cast<double>(counts.filled);
  };
  if (is_mostly(as_numbers(counts))) {
    if (as_numbers(counts).count > 0) refuse_misfit(as_numbers(counts), name, "numbers", cure_for_stray_text());
    return {ColumnType::number, require_reading(counts, name, ColumnType::number)};
  }
  if (counts.as_booleans.count == 0) return {ColumnType::boolean, given};
  // A column that mixes the two orders has few cells that fit neither.
  if (is_mostly(as_dates(counts, DateOrder::unknown)) ||
      counts.as_day_first.count + counts.as_month_first.count <= counts.filled) {
    return {ColumnType::date, require_reading(counts, name, ColumnType::date)};
  }
  if (counts.has_comma && counts.as_point_numbers.count + counts.as_comma_numbers.count <= counts.filled) {
    refuse_misfit(as_numbers(counts), name, "numbers with one decimal mark", cure_for_stray_text());
  }
  return {ColumnType::text, given};
}

Spelling require_reading(const CellCounts& counts, const std::string& name, ColumnType type) {
  const Spelling& given = counts.spelling;
  Spelling spelling = given;
  if (counts.stored != ColumnType::text) return spelling;
  if (type == ColumnType::date) {
    if (as_dates(counts, given.date_order).count > 0) {
      refuse_misfit(as_dates(counts, given.date_order), name, "dates", ", or set " + option("date-order"));
    }
    if (given.date_order != DateOrder::unknown ||
        counts.as_day_first.count + counts.as_month_first.count + counts.ambiguous_dates.count == 0) {
      return spelling;
    }
    if (counts.as_day_first.count + counts.as_month_first.count == 0) {
      refuse("the date {} in row {} of column {} could put the day or the month first; say which with {} or mdy",
             quote(counts.ambiguous_dates.text), counts.ambiguous_dates.row, quote(name), option("date-order", "dmy"));
    }
    spelling.date_order = counts.as_day_first.count == 0 ? DateOrder::day_first : DateOrder::month_first;
  } else if (counts.as_booleans.count > 0) {
    if (as_numbers(counts).count > 0) {
      if (type == ColumnType::boolean) refuse_misfit(counts.as_booleans, name, "true and false", "");
      refuse_misfit(as_numbers(counts), name, "numbers", "");
    }
    if (counts.as_point_numbers.count + counts.as_comma_numbers.count == 0 && counts.ambiguous_numbers.count > 0 &&
        counts.has_comma) {
      refuse(
          "in column {}, the mark in {} (row {}) could be a decimal mark or group thousands; name the decimal mark "
          "with {}",
          quote(name), quote(counts.ambiguous_numbers.text), counts.ambiguous_numbers.row, option("decimal"));
    }
    spelling.decimal = counts.as_point_numbers.count == 0 ? '.' : ',';
  }
  return spelling;
}

std::vector<double> read_text(const Column& column, const Reading& reading) {
  std::vector<double> of_level;
  for (const std::string& level : column.levels) {
    const std::string_view text = trim(level);
    if (reading.type == ColumnType::date) {
      const DateReadings date = parse_date(text);
      of_level.push_back(
          (reading.spelling.date_order == DateOrder::month_first ? date.month_first : date.day_first).value_or(NAN));
    } else if (const std::optional<bool> truth = parse_boolean(text)) {
      of_level.push_back(*truth ? 1 : 0);
    } else {
      of_level.push_back(parse_cell(text, reading.spelling.decimal).value_or(NAN));
    }
  }
  std::vector<double> values(column.codes.size());
  for (size_t r = 0; r < values.size(); ++r) {
    values[r] = column.codes[r] < 0 ? NAN : of_level[static_cast<size_t>(column.codes[r])];
  }
  return values;
}

}  // namespace logis::host
