#include <arrow/array/builder_binary.h>
#include <fmt/core.h>

#include <charconv>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "cli/tables/formats.hpp"
#include "cli/tables/libsvm_line.hpp"

namespace logis::cli {
namespace {

constexpr size_t kDenseCellsInPiece = size_t{1} << 23U;

size_t whole_lines(std::string_view text) { return text.find_last_of("\r\n") + 1; }

template <class Body>
void for_each_line(const TextBlocks::Block& block, const Body& body) {
  require_utf8(block.text, block.first_line);
  std::string_view rest = block.text;
  LibsvmLine line;
  for (size_t number = block.first_line; !rest.empty(); ++number) {
    if (take_libsvm_line(rest, number, line)) body(line);
  }
}

/// The label is the first column, and the features follow.
class LibsvmReader final : public Reader {
 public:
  LibsvmReader(TextBlocks blocks, const std::function<TextBlocks()>& open_again, const ReadOptions& options)
      : blocks_(std::move(blocks)), spelling_(options.spelling), fitted_(expected_features(options.fitted)) {
    is_sparse = true;
    std::set<std::uint32_t> indices = options.has_model ? expected_features(options.expected) : scan(open_again());
    names.push_back(default_target = "label");
    for (const std::uint32_t index : indices) {
      column_of_[index] = names.size();
      names.push_back(fmt::format("V{}", index));
    }
    if (options.has_model) fitted_.insert(indices.begin(), indices.end());
    const size_t absent = indices.empty() ? 0 : *indices.rbegin() - (indices.size() - indices.count(0));
    if (absent > 0 && !options.has_model)
      notices.push_back(fmt::format("left out as constant: each feature that never occurs ({} in all)", absent));
    piece_bytes_ =
        std::min(TextBlocks::kBlockBytes, 4 * kDenseCellsInPiece / names.size());  // a line has at least 2 bytes
    estimated_pieces = static_cast<size_t>(blocks_.estimated_bytes()) / piece_bytes_;
  }

  void select(Selection selection) override { selection_ = std::move(selection); }

  Piece next() override {
    TextBlocks::Block block = blocks_.next(whole_lines, piece_bytes_);
    if (block.text.empty()) return {};
    return [this, block = std::move(block)] { return decode(block); };
  }

 private:
  static std::set<std::uint32_t> expected_features(const std::vector<std::string>& expected) {
    std::set<std::uint32_t> indices;
    for (const std::string& name : expected) {
      std::uint32_t index = 0;
      if (name.starts_with('V')) std::from_chars(&name[1], name.data() + name.size(), index);
      if (name == fmt::format("V{}", index)) indices.insert(index);
    }
    return indices;
  }

  std::set<std::uint32_t> scan(TextBlocks blocks) {
    std::unordered_set<std::uint32_t> seen;
    for (TextBlocks::Block block = blocks.next(whole_lines); !block.text.empty(); block = blocks.next(whole_lines)) {
      for_each_line(block, [&](const LibsvmLine& line) {
        ++estimated_rows;
        for (const auto& [index, value] : line.features) seen.insert(index);
      });
      if (seen.size() >= kMaxColumns)
        refuse(fmt::format("the file has over {} features; the limit is {}", seen.size() - 1, kMaxColumns));
    }
    return {seen.begin(), seen.end()};
  }

  void require_same_numbering(std::uint32_t unseen) const {
    if (unseen == 0)
      refuse("it has a feature V0, which the fit never had; if it counts from 0, write it again counting from 1");
    if (fitted_.contains(0) && unseen == *fitted_.rbegin() + 1)
      refuse(fmt::format(
          "it has a feature V{}, which the fit never had; if it counts from 1, write it again counting from 0",
          unseen));
  }

  Batch decode(const TextBlocks::Block& block) const {
    std::vector<Column> columns(names.size());
    TextColumnBuilder labels(columns[0]);
    const size_t most_rows = count_lines(block.text) + 1;
    for (size_t j = 1; j < names.size(); ++j) columns[j].numbers.resize(most_rows);
    std::vector<RowNotice> notices;
    for_each_line(block, [&](const LibsvmLine& line) {
      const size_t row = columns[0].codes.size();
      std::vector<std::string> unseen;
      for (size_t j = 1; row >= most_rows && j < names.size(); ++j)
        columns[j].numbers.push_back(0);  // mixed line endings
      for (const auto& [index, value] : line.features) {
        if (const auto found = column_of_.find(index); found != column_of_.end()) {
          columns[found->second].numbers[row] = value;
        } else if (!fitted_.contains(index) && unseen.size() < RowNotice::kMostExamples) {
          require_same_numbering(index);
          unseen.push_back(fmt::format("V{}", index));
        }
      }
      if (!unseen.empty())
        merge(notices,
              {{{NoticeCode::unseen_features, "had a feature that the fit never had, which is left out"}, 1, unseen}});
      columns[0].codes.push_back(labels.code_of(line.label));
    });

    Batch batch{{columns[0].codes.size(), {}, spelling_}, {}, 0, block.done, notices};
    for (const size_t j : selection_.kept) {
      arrow::StringBuilder builder;
      for (size_t r = 0; r < batch.table.rows; ++r) {
        check(builder.Append(j == 0 ? columns[0].levels[static_cast<size_t>(columns[0].codes[r])]
                                    : fmt::format("{}", columns[j].numbers[r])));
      }
      batch.kept.push_back(value_of(builder.Finish()));
    }
    for (size_t j = 0; j < names.size(); ++j) {
      columns[j].name = names[j];
      if (j > 0) columns[j].numbers.resize(batch.table.rows);
      if (selection_.needs[j] != ColumnNeed::none) batch.table.columns.push_back(std::move(columns[j]));
    }
    return batch;
  }

  TextBlocks blocks_;
  Spelling spelling_;
  std::set<std::uint32_t> fitted_;  ///< With a model, the features that its fit had.
  std::unordered_map<std::uint32_t, size_t> column_of_;
  size_t piece_bytes_ = 0;
  Selection selection_;
};

}  // namespace

std::unique_ptr<Reader> open_libsvm(TextBlocks blocks, const std::function<TextBlocks()>& open_again,
                                    const ReadOptions& options) {
  return std::make_unique<LibsvmReader>(std::move(blocks), open_again, options);
}

}  // namespace logis::cli
