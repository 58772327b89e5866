// Tables as people have them: named columns of numbers or text, with missing cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "logis/export.h"

namespace logis {

enum class ColumnType {
  number,
  boolean,  ///< `numbers` holds 0 and 1.
  date,     ///< `numbers` holds days since 1970.
  text,     ///< The library decides from the whole column whether it spells numbers, booleans, dates or categories.
  unread,   ///< Only the name is given, for a column that is not needed.
};

/// Where a column of text came from.
enum class Origin {
  text,     ///< A text file, in which cells such as NA stand for missing ones.
  strings,  ///< Typed input, in which no string does.
  values,   ///< Typed numbers, booleans or dates, spelt by the library.
};

struct Column {
  std::string name;
  ColumnType type = ColumnType::number;
  std::vector<double> numbers{};      ///< NaN for a missing cell.
  std::vector<std::int32_t> codes{};  ///< For text: an index into `levels`, or -1 for a missing cell.
  std::vector<std::string> levels{};  ///< UTF-8.
  bool is_category = false;           ///< Its source says so, whatever its cells spell.
  bool is_ordered = false;            ///< Its source declares the order of `levels`.
  Origin origin = Origin::text;
  char decimal = 0;          ///< The mark that numbers had, if a reader took them from text.
  bool is_duration = false;  ///< The numbers are days of a stored duration.
};

/// Gives a column of text its codes. The column must stay where it is.
class LOGIS_API TextColumnBuilder {
 public:
  explicit TextColumnBuilder(Column& column);
  ~TextColumnBuilder();
  TextColumnBuilder(TextColumnBuilder&&) noexcept;

  std::int32_t code_of(std::string_view text);

 private:
  struct Codes;
  Column* column_;
  std::unique_ptr<Codes> codes_;
};

enum class DateOrder { unknown, day_first, month_first, year_first };

/// How a table's text spells values. What is left unknown is inferred, or refused if it is ambiguous.
struct Spelling {
  char decimal = 0;  ///< '.', ',' or 0
  DateOrder date_order = DateOrder::unknown;
  int first_year = 0;  ///< Two-digit years fall in the hundred years from this one.
  std::optional<std::vector<std::string>> missing_markers{};  ///< In place of the usual ones.
  bool is_comma_separated = false;  ///< Then a column such as 1.250, 3.500 has decimal points.
};

/// A reader's fast path, for text whose cells are plain numbers. The column must stay where it is.
class LOGIS_API NumberColumnBuilder {
 public:
  NumberColumnBuilder(Column& column, const Spelling& spelling);

  /// Returns false at a cell that is neither missing nor digits with one decimal mark.
  bool append(std::string_view cell);

  /// Whether the cells so far have no other reading. If not, or if one failed, hand the column over as text.
  bool is_certain() const;

 private:
  bool append_slowly(std::string_view cell);

  Column* column_;
  const Spelling* spelling_;
  bool is_mark_certain_;
  bool has_marker_ = false;  ///< One that is missing only among numbers.
};

struct Table {
  std::size_t rows = 0;
  std::vector<Column> columns{};
  Spelling spelling{};
  std::size_t first_row = 0;  ///< Rows that came before, if this is a batch; messages count from the first batch.
};

enum class Missing {
  drop,       ///< Leave out rows with a missing number or category.
  indicator,  ///< Keep them, with the column's mean and a `column[missing]` coefficient.
  error,
  automatic,  ///< Leave out rows with a missing number; a missing category is a level.
};

/// For levels that differ only in letter case.
enum class LetterCase {
  automatic,  ///< Merge words, with a notice; refuse codes of one or two letters, such as Aa and AA.
  fold,
  keep,
};

/// From a table to a model's coefficients.
struct TableOptions {
  std::string target{};                 ///< May be left to the formula.
  std::vector<std::string> features{};  ///< Only these columns; or
  std::vector<std::string> drop{};      ///< all but these; or
  std::string formula{};                ///< R's notation, such as "y ~ a*b + poly(c, 3)".
  std::vector<std::string> categorical{};
  std::map<std::string, std::string> references{};  ///< For a column, the level with no coefficient.
  double pool_below = 0;                            ///< Levels with fewer rows become `column[other]`.
  std::optional<std::string> positive{};
  std::string trials{};
  std::string weights{};
  std::string offset{};
  Missing missing = Missing::automatic;
  LetterCase letter_case = LetterCase::automatic;
  std::string survey_weights{};  ///< In place of `weights`; they are scaled to sum to Kish's effective sample size.

  bool operator==(const TableOptions&) const = default;
};

/// What a reader should do with a column.
enum class ColumnNeed {
  none,
  values,  ///< It may hand over numbers for cells that spell them.
  text,    ///< It must keep the spelling: 007 is not 7.
};

/// One for each name. Throws if the options name a column that is not there.
LOGIS_API std::vector<ColumnNeed> column_needs(const TableOptions& options, const std::vector<std::string>& names);

/// The column before a formula's `~`; empty if there is none.
LOGIS_API std::string formula_target(std::string_view formula);

/// The library's reading of a cell as a number: NaN if it is missing, nothing if it is other text. With a known
/// decimal mark, the other mark may group thousands.
LOGIS_API std::optional<double> parse_cell(std::string_view cell, char decimal);

/// The same, but it appends the cell's value or returns false.
LOGIS_API bool append_cell(std::string_view cell, char decimal, std::vector<double>& numbers);

/// Whether an outcome's column could hold these as its two labels: neither spells a missing cell, or the other.
LOGIS_API bool are_distinct_labels(std::string_view first, std::string_view second);

/// These ascending rows, with only the levels that they use.
LOGIS_API Table take_rows(const Table& table, std::span<const std::size_t> rows);

/// Any column as text. Numbers get this decimal mark.
LOGIS_API Column as_text(const Column& column, char decimal = '.');

/// Equal for names that differ only in letter case or in Unicode's form.
LOGIS_API std::string folded(std::string_view text);

/// Without the spaces around it.
LOGIS_API std::string_view trim(std::string_view cell);

/// Safe to print: control characters are spelt out.
LOGIS_API std::string printable(std::string_view text);

/// For a message: printable, in quotes, and cut short if long.
LOGIS_API std::string quote(std::string_view text);

/// The index of a column. Throws if there is none, with the nearest name as a hint, or if there are two.
LOGIS_API std::size_t find_column(const std::vector<std::string>& names, std::string_view name);

inline constexpr std::size_t kMaxCellBytes = std::size_t{1} << 20U;
inline constexpr std::size_t kMaxColumns = 100'000;
inline constexpr std::size_t kMaxCoefficients = 20'000;

}  // namespace logis
