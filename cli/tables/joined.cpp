// Several files as one table. They need the same columns, in any order.
#include <arrow/array.h>
#include <arrow/compute/cast.h>

#include <algorithm>
#include <cmath>
#include <cstring>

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
  std::vector<size_t> places{};  ///< For each of the table's needed columns, its place in this file's batches.
};

class JoinedReader final : public Reader {
 public:
  JoinedReader(ReadOptions options, std::vector<std::string> files)
      : options_(std::move(options)), files_(std::move(files)), first_(open(0)) {
    names = first_->reader->names;
    notices = first_->reader->notices;
    default_target = first_->reader->default_target;
    for (const std::string& file : files_)
      sizes_.push_back(sizes_.back() + static_cast<double>(std::filesystem::file_size(file)));
    estimated_rows =
        static_cast<size_t>(static_cast<double>(first_->reader->estimated_rows) * sizes_.back() / sizes_[1]);
  }

  std::shared_ptr<arrow::DataType> type_of(size_t column) const override { return first_->reader->type_of(column); }
  void select(Selection selection) override { selection_ = std::move(selection); }

  Piece next() override {
    Piece piece;
    while (!piece) {
      if (!current_ && index_ == files_.size()) return {};
      if (!current_) {
        current_ = index_ == 0 ? first_ : open(index_);
        current_->source.naming_errors([&] { select_in(*current_); });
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
    one.paths = {files_[index]};
    one.serves_other_files = true;
    return std::make_shared<Opened>(one);
  }

  void select_in(Opened& file) const {
    const std::vector<std::string>& own = file.reader->names;
    Selection selection{std::vector<ColumnNeed>(own.size(), ColumnNeed::none)};
    const auto place = [&](size_t j) { return j < own.size() && own[j] == names[j] ? j : find_column(own, names[j]); };
    for (size_t j = 0; j < names.size(); ++j) {
      if (selection_.needs[j] != ColumnNeed::none)
        selection.needs[file.places.emplace_back(place(j))] = selection_.needs[j];
    }
    for (const size_t j : selection_.kept) selection.kept.push_back(place(j));
    if (!options_.has_model && own.size() != names.size()) refuse("its columns are not those of " + quote(files_[0]));
    std::vector<size_t> sorted = file.places;
    std::ranges::sort(sorted);
    for (size_t& j : file.places) j = static_cast<size_t>(std::ranges::lower_bound(sorted, j) - sorted.begin());
    file.reader->select(std::move(selection));
  }

  /// Gives a batch the first file's order of columns, and its types for those that are kept.
  Batch conform(Batch batch, const Opened& file) const {
    std::vector<Column> columns;
    columns.reserve(file.places.size());
    for (const size_t place : file.places) columns.push_back(std::move(batch.table.columns[place]));
    batch.table.columns = std::move(columns);
    for (size_t k = 0; k < batch.kept.size(); ++k)
      batch.kept[k] = value_of(arrow::compute::Cast(*batch.kept[k], type_of(selection_.kept[k])));
    return batch;
  }

  ReadOptions options_;
  std::vector<std::string> files_;
  std::shared_ptr<Opened> first_;
  std::vector<double> sizes_{0};  ///< Cumulative.
  Selection selection_;
  std::shared_ptr<Opened> current_;
  size_t index_ = 0;
};

}  // namespace

std::vector<std::string> list_files(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (std::error_code absent; !std::filesystem::is_directory(path, absent)) {
      files.push_back(path);
      continue;
    }
    const auto first = std::ssize(files);
    for (std::filesystem::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name.starts_with('_')) {
        entry.disable_recursion_pending();  // writers leave their own marks under such names
      } else if (entry->is_regular_file()) {
        files.push_back(entry->path());
      }
    }
    if (std::ssize(files) == first) refuse(path + ": the folder has no files");
    std::sort(files.begin() + first, files.end(),
              [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  }
  return files;
}

std::unique_ptr<Reader> open_joined(const ReadOptions& options, const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    if (std::error_code absent; !std::filesystem::is_regular_file(file, absent))
      refuse(quote(file) + " is not a file, so it cannot be one of several");
  }
  auto reader = std::make_unique<JoinedReader>(options, files);
  const std::string folder = std::filesystem::path(files[0]).parent_path().filename();
  const std::string key = folder.substr(0, folder.find('='));
  if (key != folder && !options.has_model && std::ranges::count(reader->names, key) == 0) {
    reader->notices.push_back("the column " + quote(key) + " is only in the folders' names, so it is left out");
  }
  return reader;
}

}  // namespace logis::cli
