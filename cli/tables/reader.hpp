// Table files, read in pieces that can be decoded on any thread.
#pragma once

#include <functional>
#include <memory>

#include "cli/terminal.hpp"

namespace arrow {
class Array;
class DataType;
}  // namespace arrow

namespace logis::cli {

struct ReadOptions {
  std::vector<std::string> paths{};  ///< Files or folders, taken as one table; or - for standard input.
  std::string format{};              ///< Told from the content if empty.
  bool no_header = false;
  char delimiter = 0;
  bool multiline = false;  ///< A quoted cell may hold what looks like whole rows.
  std::string encoding{};
  Spelling spelling{};
  bool serves_other_files = false;  ///< Then an option that does not apply to this one is no mistake.

  /// Columns that the file should have, which show where its header is.
  std::vector<std::string> expected{};
  bool has_model = false;  ///< The expected columns are then all the features that are read from a LIBSVM file.
  std::vector<std::string> fitted{};  ///< All the columns that the model's fit had.
  bool keep_empty_rows = false;       ///< So that each answer stays beside its row.
  bool read_once = false;             ///< Otherwise a pipe is first copied to a temporary file.
};

struct Batch {
  Table table;
  std::vector<std::shared_ptr<arrow::Array>> kept{};  ///< The cells as they are in the file.
  size_t index = 0;
  double done = -1;  ///< The share of the file up to here, if known.
  std::vector<RowNotice> notices{};
};

struct Selection {
  std::vector<ColumnNeed> needs;  ///< For each column. The batches' tables have those that are needed, in order.
  std::vector<size_t> kept{};
};

using Piece = std::function<Batch()>;

class Reader {
 public:
  virtual ~Reader() = default;

  /// Call it once, before `next`.
  virtual void select(Selection selection) = 0;

  /// Empty at the end.
  virtual Piece next() = 0;

  virtual std::shared_ptr<arrow::DataType> type_of(size_t column) const;

  std::vector<std::string> names;
  std::vector<std::string> notices;
  std::string default_target;
  std::vector<std::string> row_names;  ///< Columns that the file says are its index.
  bool is_sparse = false;              ///< A column that it never mentions is zero.
  size_t estimated_rows = 0;           ///< Zero if unknown.
  size_t estimated_pieces = 0;         ///< Likewise.
};

struct DataFile {
  std::string path;
  /// From folders named key=value. One that stands for a missing value has none.
  std::vector<std::pair<std::string, std::optional<std::string>>> keys{};
};

/// Each folder becomes its files, in the order of their numbers.
std::vector<DataFile> list_files(const std::vector<std::string>& paths);

/// Files or standard input, which can be opened again unless the options say not.
class Source {
 public:
  explicit Source(ReadOptions options);
  ~Source();
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  std::unique_ptr<Reader> open() const;

  /// Runs `work`, and puts the file's name in front of any complaint about input.
  void naming_errors(const std::function<void()>& work) const;

 private:
  bool is_joined() const { return files_.size() > 1 || !files_[0].keys.empty(); }

  ReadOptions options_;
  std::vector<DataFile> files_;
  int descriptor_ = -1;  ///< Unless they are joined.
};

inline constexpr size_t kMaxLineBytes = size_t{32} << 20U;

}  // namespace logis::cli
