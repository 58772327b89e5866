#include "cli/tables/csv_layout.hpp"

#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "cli/tables/formats.hpp"

namespace logis::cli {
namespace {

constexpr size_t kSampleRecords = 100;
constexpr size_t kSampleCells = 4000;
constexpr size_t kMostTitleLines = 40;

struct Record {
  std::vector<std::string> cells;
  size_t start, end;

  size_t filled() const { return cells.size() - static_cast<size_t>(std::ranges::count(cells, "")); }
};

/// The parser would take the quotes in `1, "a"` literally. This makes it `1," a"`.
void move_quotes_before_spaces(std::string& text, char delimiter) {
  if (text.find('"') == std::string::npos || text.find(" \"") == std::string::npos) return;
  bool inside = false;
  for (size_t at = text.find('"'); at != std::string::npos; at = text.find('"', at + 1)) {
    if (inside) {
      inside = text[at + 1] == '"';  // a doubled quote is text
      at += inside ? 1 : 0;
      continue;
    }
    const size_t start = at == 0 ? 0 : text.find_last_not_of(' ', at - 1) + 1;
    inside = start == 0 || text[start - 1] == delimiter || text[start - 1] == '\n' || text[start - 1] == '\r';
    if (inside) std::swap(text[start], text[at]);
  }
}

/// Spare spaces between cells become tabs, which are then trimmed off the cells.
void keep_one_space(std::string& text) {
  bool inside = false;
  for (size_t at = 0; at < text.size(); ++at) {
    inside ^= text[at] == '"';
    if (inside || text[at] != ' ') continue;
    const size_t end = std::min(text.find_first_not_of(' ', at), text.size());
    const bool starts_line = at == 0 || text[at - 1] == '\n' || text[at - 1] == '\r';
    const bool ends_line = end == text.size() || text[end] == '\n' || text[end] == '\r';
    std::fill(&text[at], &text[starts_line || ends_line ? end : end - 1], '\t');
    if (starts_line && !ends_line && text[end] == '"') {
      std::swap(text[at], text[end]);
      inside = true;
    }
    at = end - 1;
  }
}

/// The first records that are not blank, whatever their numbers of cells.
std::vector<Record> split(std::string_view original, const CsvLayout& layout) {
  std::string adjusted(original);
  settle_spaces(adjusted, layout);
  const std::string_view head = adjusted;
  std::vector<Record> records;
  size_t cells = 0;
  for (size_t at = 0;
       at < head.size() && records.size() < kSampleRecords && (cells < kSampleCells || records.size() < 12);) {
    // The parser sizes its buffers by its input, so it gets one line unless a quote runs on.
    const size_t line_end =
        head.find_first_not_of("\r\n", head.find_first_of("\r\n", head.find_first_not_of("\r\n", at)));
    std::uint32_t used = 0;
    Record record{{}, at, at};
    for (const std::string_view text : {head.substr(at, line_end - at), head.substr(at)}) {
      arrow::csv::BlockParser parser(arrow::system_memory_pool(), parse_options(layout.delimiter), -1, -1, 1);
      if (!parser.Parse(text, &used).ok() || parser.num_rows() == 0) continue;
      check(parser.VisitLastRow([&](const std::uint8_t* data, std::uint32_t size, bool /*quoted*/) {
        record.cells.emplace_back(trim({reinterpret_cast<const char*>(data), size}));
        return arrow::Status::OK();
      }));
      break;
    }
    if (used == 0) break;
    record.end = at += used;
    cells += record.cells.size();
    if (record.filled() > 0) records.push_back(std::move(record));
  }
  return records;
}

/// The commonest number of cells, and its share of the records.
std::pair<size_t, double> usual_width(const std::vector<Record>& records) {
  std::map<size_t, double> share;
  for (const Record& record : records) share[record.cells.size()] += 1 / static_cast<double>(records.size());
  std::pair<size_t, double> best{1, 0};
  for (const auto& entry : share) best = entry.second >= best.second ? std::pair<size_t, double>(entry) : best;
  return best;
}

CsvLayout layout_with(char delimiter, std::string_view head) {
  return {delimiter,
          delimiter == ' ' && usual_width(split(head, {' ', true})).second >= usual_width(split(head, {' '})).second};
}

bool names_all(const Record& record, const std::vector<std::string>& expected) {
  const auto some = std::span(expected).first(std::min<size_t>(expected.size(), 4));
  return !some.empty() && std::ranges::all_of(some, [&](const std::string& name) {
    return std::ranges::count(record.cells, folded(name), [](const std::string& cell) { return folded(cell); }) > 0;
  });
}

/// The separator that gives a header with the expected names, and then the most even rows. Commas come late, since
/// they may be decimal marks.
char find_delimiter(std::string_view head, const ReadOptions& options) {
  char best = head.find(',') == std::string_view::npos ? ',' : ';';  // for one column
  double best_score = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (head.find(delimiter) == std::string_view::npos || (delimiter == ' ' && best_score > 0)) continue;
    const std::vector<Record> records = split(head, layout_with(delimiter, head));
    const auto [width, share] = usual_width(records);
    const auto header =
        std::ranges::find_if(records, [&](const Record& record) { return names_all(record, options.expected); });
    const bool named = header != records.end() && !options.no_header;
    if (named ? header->cells.size() == 1 && (width == 1 || delimiter == ',' || delimiter == ' ') : width == 1)
      continue;
    const double score = share + (named ? 1 : 0);
    if (score > best_score + 1e-9) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

size_t find_header(const std::vector<Record>& records, const ReadOptions& options) {
  const size_t width = usual_width(records).first;
  size_t fullest = 0;
  for (const Record& record : records) fullest = std::max(fullest, record.cells.size() == width ? record.filled() : 0);
  const auto fits = [&](const Record& record) {
    return record.cells.size() == width &&
           (2 * record.filled() > fullest || (record.cells[0].empty() && record.filled() + 1 == width));
  };
  const auto candidates = std::span(records).first(std::min(records.size(), kMostTitleLines));
  // A title may happen to hold a column's name, but not with the right number of cells as well.
  auto found = std::ranges::find_if(
      candidates, [&](const Record& record) { return fits(record) && names_all(record, options.expected); });
  if (found == candidates.end())
    found = std::ranges::find_if(candidates, [&](const Record& record) { return names_all(record, options.expected); });
  if (found == candidates.end()) found = std::ranges::find_if(candidates, fits);
  return found == candidates.end() ? 0 : static_cast<size_t>(found - candidates.begin());
}

/// Whether rows with one cell more than the header start with their names, as R writes them. If they all end with an
/// empty cell, that is the likelier extra one.
bool start_with_names(std::span<const Record> rows, std::string_view head, char delimiter, bool end_empty) {
  std::set<std::string> firsts;
  bool are_whole = true;
  bool count_up = true;
  for (const Record& row : rows) {
    const double number = parse_cell(row.cells[0], 0).value_or(NAN);
    if (!firsts.insert(row.cells[0]).second || number > std::floor(number)) return false;
    are_whole &= !std::isnan(number);
    count_up &= number + 1 == parse_cell(rows[0].cells[0], 0).value_or(NAN) + static_cast<double>(firsts.size());
  }
  const std::string_view line = trim(head.substr(rows[0].start, rows[0].end - rows[0].start));
  const bool is_quoted = line.starts_with('"');
  if (end_empty) return is_quoted && are_whole && std::cmp_less(std::ranges::count(line, '"'), 2 * rows[0].filled());
  // With commas, the extra cell could as well come from a decimal comma.
  return is_quoted || (delimiter == ',' ? count_up && rows.size() > 1 : are_whole || rows.size() > 1);
}

}  // namespace

arrow::csv::ParseOptions parse_options(char delimiter) {
  arrow::csv::ParseOptions options;
  options.delimiter = delimiter;
  options.newlines_in_values = true;
  return options;
}

void settle_spaces(std::string& text, const CsvLayout& layout) {
  if (layout.is_aligned) keep_one_space(text);
  if (layout.delimiter != ' ') move_quotes_before_spaces(text, layout.delimiter);
}

CsvLayout find_layout(std::string_view head, const ReadOptions& options) {
  require_utf8(head, 1);
  CsvLayout layout = layout_with(options.delimiter != 0 ? options.delimiter : find_delimiter(head, options), head);
  const std::vector<Record> records = split(head, layout);
  if (records.empty())
    refuse(head.find('"') == std::string_view::npos ? "the file has no header and no rows"
                                                    : "a quote in line 1 is never closed");
  const size_t header = options.no_header ? 0 : find_header(records, options);
  const std::span<const Record> rows = std::span(records).subspan(options.no_header ? 0 : header + 1);
  std::vector<std::string>& names = layout.names = records[header].cells;
  if (names.size() > kMaxColumns)
    refuse(fmt::format("the file has {} columns; the limit is {}", names.size(), kMaxColumns));
  layout.title_lines = header;
  layout.data_start = options.no_header ? records[0].start : records[header].end;

  if (!rows.empty() &&
      std::ranges::all_of(rows, [&](const Record& row) { return row.cells.size() == names.size() + 1; })) {
    const bool end_empty = std::ranges::all_of(rows, [](const Record& row) { return row.cells.back().empty(); });
    if (start_with_names(rows, head, layout.delimiter, end_empty)) {
      names.insert(names.begin(), "");
    } else if (end_empty) {
      names.emplace_back();
      layout.ends_with_separator = true;
    }
  }
  for (size_t j = 0; j < names.size(); ++j) {
    const bool blank_column =
        std::ranges::all_of(rows, [&](const Record& row) { return j < row.cells.size() && row.cells[j].empty(); });
    if (options.no_header || (names[j].empty() && (j > 0 || blank_column))) names[j] = fmt::format("V{}", j + 1);
  }
  if (!rows.empty())
    layout.bytes_per_row = static_cast<double>(rows.back().end - layout.data_start) / static_cast<double>(rows.size());
  return layout;
}

}  // namespace logis::cli
