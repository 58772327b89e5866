#include "host/table/table.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"

namespace logis::host {
namespace {

constexpr size_t kNamedTwice = ~size_t{0};

}  // namespace

ColumnIndex::ColumnIndex(std::vector<std::string> names, const std::vector<std::string>& wanted)
    : names_(std::move(names)) {
  for (size_t j = 0; j < names_.size(); ++j) {
    if (!index_.try_emplace(names_[j], j).second) index_[names_[j]] = kNamedTwice;
  }
  if (std::ranges::all_of(wanted, [&](const std::string& name) { return contains(name); })) return;
  const std::set<std::string_view> taken(wanted.begin(), wanted.end());
  std::multimap<std::string, size_t> spare;
  for (size_t j = 0; j < names_.size(); ++j) {
    if (!taken.contains(names_[j])) spare.emplace(folded(names_[j]), j);
  }
  for (const std::string& name : wanted) {
    if (!contains(name) && spare.count(folded(name)) == 1) index_[name] = spare.extract(folded(name)).mapped();
  }
}

bool ColumnIndex::has_one(const std::string& name) const { return contains(name) && index_.at(name) != kNamedTwice; }

size_t ColumnIndex::operator()(const std::string& name, std::string_view context) const {
  const auto found = index_.find(name);
  if (found != index_.end() && found->second != kNamedTwice) return found->second;
  try {
    return find_column(names_, name);
  } catch (const Error& error) {
    refuse("{}{}{}", context, context.empty() ? "" : ": ", error.marked());
  }
}

void require_finite(std::span<const double> values, const std::string& name, RowNumbers numbers) {
  const auto found = std::ranges::find_if(values, [](double value) { return std::isinf(value); });
  if (found == values.end()) return;
  refuse("column {} is infinite in row {}; correct or empty that cell", quote(name),
         numbers(static_cast<size_t>(found - values.begin())));
}

void clear_missing_levels(Column& column, const Spelling& spelling, bool keeps_na) {
  const MissingCells missing(spelling, column.origin);
  std::vector<bool> is_missing;
  for (const std::string& level : column.levels)
    is_missing.push_back(missing.in_text(trim(level)) && !(keeps_na && trim(level) == "NA"));
  for (std::int32_t& code : column.codes) code = code < 0 || is_missing[static_cast<size_t>(code)] ? -1 : code;
}

void require_shape(const Table& table) {
  if (table.columns.size() > kMaxColumns)
    refuse("the table has {} columns; the limit is {}", table.columns.size(), kMaxColumns);
  for (const Column& column : table.columns) {
    const size_t cells = column.type == ColumnType::text ? column.codes.size() : column.numbers.size();
    if (cells != table.rows && column.type != ColumnType::unread)
      refuse("column {} has {} cells, but the table has {} rows", quote(column.name), cells, table.rows);
    if (!column.codes.empty() && std::ranges::max(column.codes) >= std::ssize(column.levels)) {
      refuse("column {} has a code with no level", quote(column.name));
    }
  }
}

const Column& require_read(const Column& column) {
  if (column.type == ColumnType::unread) refuse("column {} is needed, but was not read", quote(column.name));
  return column;
}

Column take_cells(const Column& column, std::span<const size_t> rows) {
  Column cut{column.name,    column.type,       {}, {}, {}, column.is_category, false, column.origin,
             column.decimal, column.is_duration};
  std::unordered_map<std::int32_t, std::int32_t> codes;
  for (const size_t r : column.type == ColumnType::unread ? rows.first(0) : rows) {
    if (column.type != ColumnType::text) {
      cut.numbers.push_back(column.numbers[r]);
    } else if (column.codes[r] < 0) {
      cut.codes.push_back(-1);
    } else {
      const auto [entry, is_new] = codes.try_emplace(column.codes[r], static_cast<std::int32_t>(codes.size()));
      if (is_new) cut.levels.push_back(column.levels[static_cast<size_t>(column.codes[r])]);
      cut.codes.push_back(entry->second);
    }
  }
  return cut;
}

std::vector<std::string> names_of(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const Column& column : table.columns) names.push_back(column.name);
  return names;
}

}  // namespace logis::host

logis::Table logis::take_rows(const Table& table, std::span<const size_t> rows) {
  if (!std::ranges::is_sorted(rows) || (!rows.empty() && rows.back() >= table.rows))
    host::refuse("the rows must ascend, and lie within the table");
  Table part{rows.size(), {}, table.spelling, table.first_row + (rows.empty() ? 0 : rows[0])};
  for (const Column& column : table.columns) part.columns.push_back(host::take_cells(column, rows));
  return part;
}

size_t logis::find_column(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) host::refuse("there is no column {}{}", quote(name), host::hint(names, name));
  if (std::find(found + 1, names.end(), name) != names.end()) {
    host::refuse("two columns are named {}; rename one", quote(name));
  }
  return static_cast<size_t>(found - names.begin());
}
