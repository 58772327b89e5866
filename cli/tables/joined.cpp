// Several files as one table. They need the same columns, in any order.
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/cast.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <variant>

#include "cli/tables/formats.hpp"

namespace logis::cli {
namespace {

/// One file, with its reader.
struct Opened {
  explicit Opened(const ReadOptions& options) : source(options) {
    source.naming_errors([&] { reader = source.open(); });
  }

  Source source;
  std::unique_ptr<Reader> reader;
  /// For each of the table's needed columns, and then for each kept one: its place in this file's batches, or its
  /// value if it is a folder's key.
  std::vector<std::variant<size_t, std::optional<std::string>>> sources{};
};

class JoinedReader final : public Reader {
 public:
  JoinedReader(ReadOptions options, std::vector<DataFile> files)
      : options_(std::move(options)), files_(std::move(files)), first_(open(0)) {
    notices = first_->reader->notices;
    if (first_->reader->is_sparse && !options_.has_model) expect_every_feature();
    notices.push_back(std::to_string(files_.size()) + " files are one table, starting with " + files_[0].path);
    names = first_->reader->names;
    stored_count_ = names.size();
    for (const auto& [key, value] : files_[0].keys) {
      if (std::ranges::count(names, key) == 0) names.push_back(key);
    }
    row_names = first_->reader->row_names;
    default_target = first_->reader->default_target;
    for (const DataFile& file : files_)
      sizes_.push_back(sizes_.back() + static_cast<double>(std::filesystem::file_size(file.path)));
    estimated_rows =
        static_cast<size_t>(static_cast<double>(first_->reader->estimated_rows) * sizes_.back() / sizes_[1]);
  }

  std::shared_ptr<arrow::DataType> type_of(size_t column) const override {
    const auto type = column < stored_count_ ? first_->reader->type_of(column) : arrow::utf8();
    return type->id() == arrow::Type::NA ? arrow::utf8() : type;
  }

  void select(Selection selection) override { selection_ = std::move(selection); }

  Piece next() override {
    Piece piece;
    while (!piece) {
      if (!current_ && index_ == files_.size()) return {};
      if (!current_) {
        current_ = index_ == 0 ? first_ : open(index_);
        current_->source.naming_errors([&] { select_in(*current_, files_[index_]); });
      }
      current_->source.naming_errors([&] { piece = current_->reader->next(); });
      if (!piece) {
        current_.reset();
        ++index_;
      }
    }
    return [this, file = current_, index = index_, piece = std::move(piece)] {
      Batch batch;
      file->source.naming_errors([&] { batch = conform(piece(), *file); });
      batch.done = std::lerp(sizes_[index], sizes_[index + 1], std::max(batch.done, 0.0)) / sizes_.back();
      return batch;
    };
  }

 private:
  std::shared_ptr<Opened> open(size_t index) const {
    ReadOptions one = options_;
    one.paths = {files_[index].path};
    one.serves_other_files = true;
    return std::make_shared<Opened>(one);
  }

  /// A shard of sparse rows mentions only some of the features.
  void expect_every_feature() {
    std::set<std::string> features;
    for (size_t index = 0; index < files_.size(); ++index) {
      const std::vector<std::string> own = open(index)->reader->names;
      features.insert(own.begin(), own.end());
    }
    options_.expected.assign(features.begin(), features.end());
    options_.has_model = true;
    const size_t rows = first_->reader->estimated_rows;
    first_ = open(0);
    first_->reader->estimated_rows = rows;
    notices.clear();
  }

  void select_in(Opened& file, const DataFile& about) const {
    const std::vector<std::string>& own = file.reader->names;
    const auto source_of = [&](size_t j) -> decltype(file.sources)::value_type {
      if (j < own.size() && own[j] == names[j]) return j;
      const auto key = std::ranges::find(about.keys, names[j], &decltype(about.keys)::value_type::first);
      if (key != about.keys.end() && std::ranges::count(own, names[j]) == 0) return key->second;
      return find_column(own, names[j]);
    };
    Selection selection{std::vector<ColumnNeed>(own.size(), ColumnNeed::none)};
    std::vector<size_t> read;
    for (size_t j = 0; j < names.size(); ++j) {
      if (selection_.needs[j] == ColumnNeed::none) continue;
      if (const auto* place = std::get_if<size_t>(&file.sources.emplace_back(source_of(j))))
        selection.needs[read.emplace_back(*place)] = selection_.needs[j];
    }
    std::ranges::sort(read);
    for (auto& source : file.sources) {
      if (auto* place = std::get_if<size_t>(&source))
        *place = static_cast<size_t>(std::ranges::lower_bound(read, *place) - read.begin());
    }
    for (const size_t j : selection_.kept) {
      if (auto* place = std::get_if<size_t>(&file.sources.emplace_back(source_of(j))))
        selection.kept.push_back(std::exchange(*place, selection.kept.size()));
    }
    const std::set<std::string_view> known(names.begin(), names.end());
    for (const std::string& name : own) {
      if (!options_.has_model && !known.contains(name) && !name.empty() &&
          std::ranges::count(file.reader->row_names, name) == 0)
        refuse("it has a column " + quote(name) + ", which " + quote(files_[0].path) + " has not");
    }
    if (!options_.has_model && about.keys.size() != files_[0].keys.size())
      refuse("its folders' keys are not those of " + quote(files_[0].path));
    file.reader->select(std::move(selection));
  }

  /// Gives a batch the table's order of columns, and the first file's types for those that are kept.
  Batch conform(Batch batch, const Opened& file) const {
    const size_t rows = batch.table.rows;
    auto source = file.sources.begin();
    std::vector<Column> columns;
    for (size_t j = 0; j < names.size(); ++j) {
      if (selection_.needs[j] == ColumnNeed::none) continue;
      if (const auto* key = std::get_if<1>(&*source)) {
        columns.push_back({.name = names[j],
                           .type = ColumnType::text,
                           .codes = std::vector<std::int32_t>(rows, *key ? 0 : -1),
                           .levels = {key->value_or("")},
                           .origin = Origin::strings});
      } else {
        columns.push_back(std::move(batch.table.columns[std::get<size_t>(*source)]));
        if (selection_.needs[j] == ColumnNeed::text && columns.back().type != ColumnType::text)
          columns.back() = as_text(columns.back(), options_.spelling.decimal);
      }
      ++source;
    }
    batch.table.columns = std::move(columns);
    const auto stored = std::exchange(batch.kept, {});
    for (const size_t j : selection_.kept) {
      const auto* key = std::get_if<1>(&*source);
      arrow::StringBuilder cells;
      for (size_t r = 0; r < rows && key != nullptr; ++r)
        check(*key ? cells.Append(key->value_or("")) : cells.AppendNull());
      batch.kept.push_back(value_of(arrow::compute::Cast(
          key != nullptr ? *value_of(cells.Finish()) : *stored[std::get<size_t>(*source)], type_of(j))));
      ++source;
    }
    return batch;
  }

  ReadOptions options_;
  std::vector<DataFile> files_;
  size_t stored_count_ = 0;  ///< The other columns are keys.
  std::shared_ptr<Opened> first_;
  std::vector<double> sizes_{0};  ///< Cumulative.
  Selection selection_;
  std::shared_ptr<Opened> current_;
  size_t index_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_joined(const ReadOptions& options, const std::vector<DataFile>& files) {
  for (const DataFile& file : files) {
    if (std::error_code absent; !std::filesystem::is_regular_file(file.path, absent))
      refuse(quote(file.path) + " is not a file, so it cannot be one of several");
  }
  return std::make_unique<JoinedReader>(options, files);
}

}  // namespace logis::cli
