// Arrow splits the text into cells. The library's rules then read them, so that every format and interface agrees.
#include <arrow/array/builder_binary.h>
#include <arrow/buffer.h>
#include <arrow/csv/chunker.h>
#include <arrow/csv/parser.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/tables/csv_layout.hpp"
#include "cli/tables/formats.hpp"

namespace logis::cli {
namespace {

using Parsers = std::vector<std::unique_ptr<arrow::csv::BlockParser>>;

constexpr size_t kCellsInParse = 16384;  // so that a column's cells are still in cache when the next column's are read

/// One block's cells.
class Cells {
 public:
  Cells(const TextBlocks::Block& block, const CsvLayout& layout, bool keep_empty_rows) {
    require_utf8(block.text, block.first_line);
    const size_t width = layout.names.size();
    arrow::csv::ParseOptions options = parse_options(layout.delimiter);
    options.ignore_empty_lines = width > 1;  // with one column, an empty line is an empty cell
    std::string_view rest = block.text;
    const auto line_at = [&](std::string_view place) {
      return block.first_line + count_lines({block.text.data(), static_cast<size_t>(place.data() - block.text.data())});
    };
    std::string ragged;
    options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      if (row.text.find_first_not_of(std::string(" \t\r\n") + layout.delimiter) == std::string_view::npos)
        return arrow::csv::InvalidRowResult::Skip;
      ragged = fmt::format(
          "line {} has {} cell{} where there should be {}: {}; check its separators and quotes, or set --delimiter",
          line_at(row.text), row.actual_columns, row.actual_columns == 1 ? "" : "s", width, quote(row.text));
      if (row.actual_columns == row.expected_columns + 1 && line_at(row.text) == 2)
        ragged += "; if the rows start with names, the header needs a cell for them";
      return arrow::csv::InvalidRowResult::Error;
    };
    const auto most_rows = static_cast<std::int32_t>(kCellsInParse / width + 16);
    const auto window = static_cast<size_t>(1.2 * most_rows * layout.bytes_per_row);
    for (size_t reach = window; !rest.empty();) {
      // The parser sizes its buffers by its input, which must not end between a carriage return and its line feed.
      const std::string_view part = rest.substr(0, std::min(rest.find_first_not_of("\r\n", reach), rest.size()));
      auto parser =
          std::make_unique<arrow::csv::BlockParser>(arrow::system_memory_pool(), options, width, -1, most_rows);
      std::uint32_t used = 0;
      const arrow::Status status = parser->Parse(part, &used);
      if (!ragged.empty()) refuse(ragged);
      check(status);
      if (used == 0 && part.size() == rest.size())
        refuse(fmt::format("a quote in line {} is never closed", line_at(rest)));
      reach = used == 0 ? 2 * reach + 1 : window;
      rest.remove_prefix(used);
      if (parser->num_rows() > 0) parsers_.push_back(std::move(parser));
    }
    find_rows(width, keep_empty_rows, block.is_last);
  }

  size_t rows() const { return static_cast<size_t>(std::ranges::count(is_row_, 1)); }

  template <class Body>
  void for_each(size_t column, const Body& body) const {
    for (size_t part = 0; part < parsers_.size(); ++part) for_each_in(part, column, body);
  }

  size_t parts() const { return parsers_.size(); }

  template <class Body>
  void for_each_in(size_t part, size_t column, const Body& body) const {
    const char* is_row = &is_row_[first_row_[part]];
    check(parsers_[part]->VisitColumn(static_cast<std::int32_t>(column),
                                      [&](const std::uint8_t* data, std::uint32_t size, bool) {
                                        if (*is_row++ != 0)
                                          body(std::string_view(reinterpret_cast<const char*>(data), size));
                                        return arrow::Status::OK();
                                      }));
  }

 private:
  /// A row of nothing but separators is no row, unless an answer for it keeps the later ones in their places.
  void find_rows(size_t width, bool keep_empty_rows, bool is_last) {
    for (const auto& parser : parsers_) {
      const auto first = static_cast<std::ptrdiff_t>(first_row_.emplace_back(is_row_.size()));
      is_row_.resize(is_row_.size() + static_cast<size_t>(parser->num_rows()), 0);
      for (size_t j = 0; j < width && std::find(is_row_.begin() + first, is_row_.end(), 0) != is_row_.end(); ++j) {
        auto row = is_row_.begin() + first;
        check(parser->VisitColumn(
            static_cast<std::int32_t>(j), [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
              if (*row == 0 && ((quoted && width == 1) || !trim({reinterpret_cast<const char*>(data), size}).empty()))
                *row = 1;
              ++row;
              return arrow::Status::OK();
            }));
      }
    }
    if (keep_empty_rows)
      std::fill(is_last ? std::find(is_row_.rbegin(), is_row_.rend(), 1) : is_row_.rbegin(), is_row_.rend(), 1);
  }

  Parsers parsers_;
  std::vector<size_t> first_row_;
  std::vector<char> is_row_;
};

class CsvReader final : public Reader {
 public:
  CsvReader(TextBlocks blocks, const ReadOptions& options)
      : blocks_(std::move(blocks)),
        layout_(find_layout(blocks_.head(), options)),
        spelling_(options.spelling),
        multiline_(options.multiline),
        keep_empty_rows_(options.keep_empty_rows),
        chunker_(arrow::csv::MakeChunker(parse_options(layout_.delimiter))) {
    names = layout_.names;
    spelling_.is_comma_separated = layout_.delimiter == ',';
    if (layout_.title_lines > 0)
      notices.push_back(
          fmt::format("{} line{} above the header skipped", layout_.title_lines, layout_.title_lines == 1 ? "" : "s"));
    if (!options.no_header &&
        std::ranges::count_if(names, [](const std::string& name) { return parse_cell(name, 0).has_value(); }) * 2 >
            std::ssize(names)) {
      notices.emplace_back("the header is mostly numbers; if the file has no header, add --no-header");
    }
    estimated_rows = static_cast<size_t>(blocks_.estimated_bytes() / layout_.bytes_per_row);
    estimated_pieces = static_cast<size_t>(std::ceil(blocks_.estimated_bytes() / TextBlocks::kBlockBytes));
    blocks_.skip(layout_.data_start);
  }

  void select(Selection selection) override { selection_ = std::move(selection); }

  Piece next() override {
    TextBlocks::Block block = blocks_.next([&](std::string_view text) -> size_t {
      if (text.find('"') == std::string_view::npos) return text.find_last_of("\r\n") + 1;
      std::shared_ptr<arrow::Buffer> whole;
      std::shared_ptr<arrow::Buffer> partial;
      check(chunker_->Process(std::make_shared<arrow::Buffer>(text), &whole, &partial));
      return static_cast<size_t>(whole->size());
    });
    if (block.text.empty()) return {};
    return [this, block = std::move(block)]() mutable {
      settle_spaces(block.text, layout_);
      return decode(block);
    };
  }

 private:
  /// Whether two stray quotes have made one cell of the lines between them.
  bool holds_rows(std::string_view cell) const {
    const size_t breaks = count_lines(cell);
    if (breaks == 0 || names.size() == 1 ||
        std::cmp_not_equal(std::ranges::count(cell, layout_.delimiter), breaks * (names.size() - 1)))
      return false;
    const std::string ends{layout_.delimiter, '\n', '\r'};
    for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
      end = cell.find_first_of(ends, start);
      if (std::isfinite(parse_cell(cell.substr(start, end - start), 0).value_or(NAN))) return true;
    }
    return false;
  }

  void require_sound_rows(const Cells& cells, const TextBlocks::Block& block) const {
    const bool may_hold_rows =
        !multiline_ && block.text.find('"') != std::string::npos && count_lines(block.text) > cells.rows();
    for (size_t j = 0; j < names.size() && may_hold_rows; ++j) {
      cells.for_each(j, [&](std::string_view cell) {
        if (holds_rows(cell))
          refuse(
              fmt::format("in column {}, a quote opens before {} and swallows {} more lines that look like rows; "
                          "remove the stray quotes, or add --multiline if the cell is right",
                          quote(names[j]), quote(cell), count_lines(cell)));
      });
    }
    if (!layout_.ends_with_separator) return;
    cells.for_each(names.size() - 1, [](std::string_view cell) {
      if (!trim(cell).empty())
        refuse("the rows have one cell more than the header, such as " + quote(cell) + "; give every column a name");
    });
  }

  Batch decode(const TextBlocks::Block& block) const {
    const Cells cells(block, layout_, keep_empty_rows_);
    require_sound_rows(cells, block);
    Batch batch{{cells.rows(), {}, spelling_}, {}, 0, block.done};
    std::vector<size_t> sources;
    for (size_t j = 0; j < names.size(); ++j) {
      if (selection_.needs[j] == ColumnNeed::none) continue;
      sources.push_back(j);
      batch.table.columns.push_back({names[j]});
    }
    // Each column is taken as numbers for as long as it can be.
    std::vector<std::optional<NumberColumnBuilder>> numbers(sources.size());
    for (size_t k = 0; k < sources.size(); ++k) {
      if (selection_.needs[sources[k]] == ColumnNeed::text) continue;
      batch.table.columns[k].numbers.reserve(batch.table.rows);
      numbers[k].emplace(batch.table.columns[k], spelling_);
    }
    for (size_t part = 0; part < cells.parts(); ++part) {
      for (size_t k = 0; k < sources.size(); ++k) {
        std::optional<NumberColumnBuilder>& builder = numbers[k];
        if (!builder) continue;
        cells.for_each_in(part, sources[k], [&](std::string_view cell) {
          if (builder && !builder->append(cell)) builder.reset();
        });
      }
    }
    for (size_t k = 0; k < sources.size(); ++k) {
      if (const auto& builder = numbers[k]; builder && builder->is_certain()) continue;
      Column& column = batch.table.columns[k] = {names[sources[k]]};
      TextColumnBuilder builder(column);
      cells.for_each(sources[k], [&](std::string_view cell) { column.codes.push_back(builder.code_of(cell)); });
    }
    for (const size_t j : selection_.kept) {
      arrow::StringBuilder builder(arrow::system_memory_pool());
      cells.for_each(j, [&](std::string_view cell) { check(builder.Append(cell)); });
      batch.kept.push_back(value_of(builder.Finish()));
    }
    return batch;
  }

  TextBlocks blocks_;
  CsvLayout layout_;
  Spelling spelling_;
  bool multiline_;
  bool keep_empty_rows_;
  std::unique_ptr<arrow::Chunker> chunker_;
  Selection selection_;
};

}  // namespace

std::unique_ptr<Reader> open_csv(TextBlocks blocks, const ReadOptions& options) {
  return std::make_unique<CsvReader>(std::move(blocks), options);
}

}  // namespace logis::cli
