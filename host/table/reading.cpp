#include "host/table/reading.hpp"

#include <algorithm>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"
#include "host/table/dates.hpp"
#include "host/table/numbers.hpp"

namespace logis::host {
namespace {

using enum CellCounts::Kind;

// Text among numbers makes a category, as in 0, 1, 2, 3+, only if it is this common and the values are this few.
constexpr double kLeastShareOfLevel = 0.05;
constexpr size_t kMostLevelsWithNumbers = 9;

constexpr std::string_view kDuration = "a duration";  // as a unit

std::string_view plural_of(ColumnType type) {
  return type == ColumnType::date ? "dates" : type == ColumnType::boolean ? "true and false" : "numbers";
}

void require_none(const CellGroup& misfits, const std::string& name, std::string_view what, std::string_view cure) {
  if (misfits.count == 0) return;
  if (misfits.text == name) refuse_repeated_header(misfits.row);
  refuse("column {} holds {}, but row {} has {}{}; {}", quote(name), what, misfits.row, quote(misfits.text),
         misfits.count > 1 ? fmt::format(" (one of {})", misfits.count) : "", cure);
}

[[noreturn]] void refuse_doubt(const CellGroup& cells, const std::string& name, std::string_view doubt,
                               std::string_view cure) {
  refuse("in column {}, {} (row {}) {}; say which with {}", quote(name), quote(cells.text), cells.row, doubt, cure);
}

std::string cure_for_stray_text() {
  return fmt::format(
      "correct such cells, name them in {} if they are missing, or name the column in {} or {} when fitting",
      option("na"), option("categorical"), option("drop"));
}

std::string cure_by(std::string_view flag) {
  return fmt::format("correct such cells, set {}, or name them in {} if they are missing", option(flag), option("na"));
}

std::string settle_unit(const CellCounts& counts, const std::string& name, const std::optional<std::string>& known) {
  // An amount may go without its currency, but 12 beside 12% could be a share or a percentage.
  std::string unit = known.value_or("");
  for (const auto& [sign, cells] : counts.units) {
    const bool is_misfit = sign == "%" ? known.has_value() : is_word(sign) && (known || counts.units.size() > 1);
    if (unit.empty() && !is_misfit) unit = sign;
  }
  for (const auto& [sign, cells] : counts.units) {
    if (sign != unit && (unit == "%" || unit == kDuration || !sign.empty()))
      require_none(cells, name, unit.empty() ? "bare numbers" : "numbers in " + unit,
                   is_word(sign) ? cure_for_stray_text() : "write them all in that way");
  }
  return unit;
}

const CellGroup& only_grouped(const CellCounts& counts, char decimal) {
  return counts[decimal == ',' ? doubtful_point : doubtful_comma];
}

constexpr std::string_view kMarkDoubt = "could have a decimal mark or a mark between thousands";

char settle_decimal(const CellCounts& counts, const std::string& name, const Notation& known,
                    const Spelling& spelling) {
  if (spelling.decimal == 0) require_none(counts[not_number], name, "numbers", cure_for_stray_text());
  const CellGroup& not_point = counts[not_point_number];
  const CellGroup& not_comma = counts[not_comma_number];
  const bool is_comma = spelling.decimal == 0 ? not_comma.count < not_point.count : spelling.decimal == ',';
  const CellGroup& misfits = is_comma ? not_comma : not_point;
  require_none(misfits, name, is_comma ? "numbers with a decimal comma" : "numbers with a decimal point",
               parse_quantity(misfits.text, is_comma ? '.' : ',') ? cure_by("decimal") : cure_for_stray_text());
  if (not_point.count + not_comma.count > 0 || spelling.decimal != 0) return is_comma ? ',' : '.';
  const CellGroup& doubtful = counts[counts[doubtful_comma].count > 0 ? doubtful_comma : doubtful_point];
  if (doubtful.count == 0) return 0;
  // Where commas separate the cells they are not decimal marks, and three decimals in every cell are a fixed format.
  if (spelling.is_comma_separated && counts[unmarked_number].count == 0 && !known.is_whole &&
      counts[doubtful_comma].count == 0)
    return '.';
  refuse_doubt(doubtful, name, kMarkDoubt, option("decimal"));
}

Notation settle_dates(const CellCounts& counts, const std::string& name, const Notation& known,
                      const Spelling& spelling) {
  const auto misfits = [&](DateOrder order) -> const CellGroup& {
    return counts[order == DateOrder::day_first     ? not_day_first
                  : order == DateOrder::month_first ? not_month_first
                                                    : not_year_first];
  };
  constexpr std::array kOrders{DateOrder::day_first, DateOrder::month_first, DateOrder::year_first};
  const DateOrder best = spelling.date_order != DateOrder::unknown
                             ? spelling.date_order
                             : std::ranges::min(kOrders, {}, [&](DateOrder order) { return misfits(order).count; });
  require_none(misfits(best), name, "dates",
               DateFields::of(misfits(best).text) ? cure_by("date-order") : cure_for_stray_text());
  const auto fitting = std::ranges::count_if(kOrders, [&](DateOrder order) { return misfits(order).count == 0; });
  if (fitting > 1 && spelling.date_order == DateOrder::unknown && counts[doubtful_date].count > 0)
    refuse_doubt(counts[doubtful_date], name, "could have its day, month and year in more than one order",
                 option("date-order"));
  if (const CellGroup& years = counts[known.has_full_years ? short_year : doubtful_century];
      spelling.first_year == 0 && years.count > 0)
    refuse_doubt(years, name, "could be in more than one century", option("first-year"));
  return {.date_order = fitting == 1 ? best : spelling.date_order,
          .first_year = spelling.first_year,
          .has_full_years = counts[short_year].count == 0};
}

/// Numbers that a reader or typed input has already made must be what the fit had.
void require_as_fitted(const Column& column, const Reading& fitted, const Spelling& spelling, size_t first_row) {
  const auto require_no = [&](const auto& is_misfit, std::string_view what, std::string_view cure) {
    const auto found =
        std::ranges::find_if(column.numbers, [&](double value) { return !std::isnan(value) && is_misfit(value); });
    if (found == column.numbers.end()) return;
    std::string text = spell(*found, column.type);
    if (column.decimal == ',') std::ranges::replace(text, '.', ',');
    require_none({1, first_row + static_cast<size_t>(found - column.numbers.begin()) + 1, text}, column.name,
                 fmt::format("{} in the fit", what), cure);
  };
  if ((column.type == ColumnType::date) != (fitted.type == ColumnType::date))
    require_no([](double) { return true; }, plural_of(fitted.type), "give it as the fit had it");
  if (fitted.type == ColumnType::boolean)
    require_no([](double value) { return value != 0 && value != 1; }, plural_of(fitted.type), "correct such cells");
  if (fitted.notation.unit && (fitted.notation.unit == kDuration) != column.is_duration)
    require_no([](double) { return true; }, column.is_duration ? "plain numbers" : "durations",
               "give it as the fit had it");
  if (fitted.notation.unit == "%")
    require_no([](double value) { return value != 0; }, "percentages", "write them with their % signs");
  if (column.decimal != 0 && spelling.decimal != 0 && column.decimal != spelling.decimal)
    require_no([](double) { return true; }, spelling.decimal == ',' ? "decimal commas" : "decimal points",
               "set " + option("decimal"));
}

}  // namespace

void refuse_repeated_header(size_t row) {
  refuse("row {} repeats the header; remove it, or give the files that were joined one by one", row);
}

ColumnType infer_type(const CellCounts& counts) {
  if (counts.stored != ColumnType::text) return counts.stored;
  const size_t filled = counts.filled - counts[value_marker].count;
  if (filled == 0) return counts.filled == 0 ? ColumnType::number : ColumnType::text;
  const bool is_one_quantity = counts.units.size() == 1 && counts.distinct > kMostLevelsWithNumbers;
  const size_t not_numbers = counts[not_number].count + (is_one_quantity ? 0 : counts[worded_number].count);
  if (not_numbers == 0) return ColumnType::number;
  if (counts[not_boolean].count == 0) return ColumnType::boolean;
  for (const auto& [type, stray] :
       {std::pair{ColumnType::number, not_numbers}, {ColumnType::date, counts[not_date].count}}) {
    const bool has_levels = static_cast<double>(stray) >= kLeastShareOfLevel * static_cast<double>(filled) &&
                            counts.distinct <= kMostLevelsWithNumbers;
    if (2 * stray < filled && !has_levels) return type;
  }
  return ColumnType::text;
}

Notation settle_notation(const CellCounts& counts, const std::string& name, const Reading& known,
                         const Spelling& spelling) {
  if (known.type == ColumnType::date) return settle_dates(counts, name, known.notation, spelling);
  if (counts.stored != ColumnType::text)
    return {counts.decimal, std::string(counts.is_duration ? kDuration : ""), !counts.has_fraction};
  if (known.type == ColumnType::boolean)
    require_none(counts[not_boolean], name, plural_of(known.type), cure_for_stray_text());
  if (counts[not_boolean].count == 0) return {};
  const char decimal = settle_decimal(counts, name, known.notation, spelling);
  return {decimal, settle_unit(counts, name, known.notation.unit), !counts.has_fraction,
          only_grouped(counts, decimal).count > 0};
}

std::vector<double> read_text(const Column& column, const Reading& reading, const Spelling& spelling) {
  const Notation& notation = reading.notation;
  const MissingCells missing(spelling, column.origin);
  const auto value_of = [&](std::string_view text) -> double {
    if (missing.among_values(text)) return NAN;
    if (reading.type == ColumnType::date) {
      const std::optional<DateFields> date = DateFields::of(text);
      return date ? date->days(date->names_month() ? spelling.date_order : notation.date_order, notation.first_year)
                        .value_or(NAN)
                  : NAN;
    }
    if (const std::optional<bool> truth = parse_boolean(text)) return *truth ? 1 : 0;
    return parse_quantity(text, notation.decimal).value_or(Number{NAN}).value;
  };
  std::vector<double> of_level(column.levels.size());
  std::ranges::transform(column.levels, of_level.begin(),
                         [&](const std::string& level) { return value_of(trim(level)); });
  if (reading.type == ColumnType::number) of_level = without_markers(of_level, spelling).value_or(of_level);
  std::vector<double> values(column.codes.size());
  for (size_t r = 0; r < values.size(); ++r)
    values[r] = column.codes[r] < 0 ? NAN : of_level[static_cast<size_t>(column.codes[r])];
  return values;
}

Column as_written(Column values, const Notation& notation) {
  values.is_duration = notation.unit == kDuration;
  if (notation.unit != "%") return values;
  Column text{.name = values.name, .type = ColumnType::text, .origin = Origin::values};
  TextColumnBuilder builder(text);
  for (const double value : values.numbers)
    text.codes.push_back(std::isnan(value) ? -1 : builder.code_of(fmt::format("{:.12f}%", 100 * value)));
  return text;
}

std::optional<std::vector<double>> read_as_fitted(const Column& column, const Reading& fitted, Spelling spelling,
                                                  size_t first_row) {
  const bool doubts_groups = spelling.decimal == 0 && fitted.notation.decimal != 0 && !fitted.notation.has_groups;
  if (spelling.decimal == 0) spelling.decimal = fitted.notation.decimal;
  if (spelling.date_order == DateOrder::unknown) spelling.date_order = fitted.notation.date_order;
  if (spelling.first_year == 0) spelling.first_year = fitted.notation.first_year;
  if (column.type != ColumnType::text) {
    require_as_fitted(column, fitted, spelling, first_row);
    return column.type == ColumnType::number ? without_markers(column.numbers, spelling) : std::nullopt;
  }
  if (column.origin == Origin::values) spelling.decimal = '.';
  const CellCounts counts = count_cells(column, spelling, first_row);
  if (const CellGroup& cells = only_grouped(counts, spelling.decimal); doubts_groups && cells.count > 0)
    refuse_doubt(cells, column.name, kMarkDoubt, option("decimal"));
  return read_text(column, {fitted.type, settle_notation(counts, column.name, fitted, spelling)}, spelling);
}

}  // namespace logis::host
