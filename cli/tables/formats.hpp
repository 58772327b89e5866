// What the readers of the formats share.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include "cli/tables/reader.hpp"

namespace logis::cli {

inline void check(const arrow::Status& status, ErrorKind kind = ErrorKind::bad_input) {
  if (!status.ok()) throw Error(status.IsOutOfMemory() ? ErrorKind::out_of_memory : kind, printable(status.message()));
}

template <class T>
T value_of(arrow::Result<T> result, ErrorKind kind = ErrorKind::bad_input) {
  check(result.status(), kind);
  return std::move(result).ValueUnsafe();
}

/// Text, decompressed, in blocks that end where a record does.
class TextBlocks {
 public:
  static constexpr size_t kBlockBytes = size_t{4} << 20U;

  /// `share_read` gives how much of the file has been read, or a negative number.
  TextBlocks(std::shared_ptr<arrow::io::InputStream> stream, std::function<double()> share_read);

  /// At least the first few whole lines, unless there are none; nothing is consumed.
  std::string_view head();
  void skip(size_t bytes);

  struct Block {
    std::string text;  ///< Empty at the end.
    size_t first_line = 1;
    bool is_last = false;
    double done = -1;
  };

  /// `whole_records(text)` is the length of the complete records at its start.
  Block next(const std::function<size_t(std::string_view)>& whole_records, size_t bytes = kBlockBytes);

  /// From the part read so far; zero if unknown.
  double estimated_bytes() const;

 private:
  void read_more(size_t bytes);

  std::shared_ptr<arrow::io::InputStream> stream_;
  std::function<double()> share_read_;
  std::string pending_;
  size_t bytes_read_ = 0;
  size_t line_ = 1;
  bool at_end_ = false;
};

/// Text in this encoding, as UTF-8.
std::shared_ptr<arrow::io::InputStream> decoded(std::shared_ptr<arrow::io::InputStream> stream,
                                                const std::string& encoding);

/// Throw at a format that is known, but is not read, or not written.
void require_readable(std::string_view signature);
void require_writable(const std::string& path, std::string_view extension);

size_t count_lines(std::string_view text);

/// Throws, naming the line, unless the text is UTF-8.
void require_utf8(std::string_view text, size_t first_line);

std::unique_ptr<Reader> open_joined(const ReadOptions& options, const std::vector<DataFile>& files);
std::unique_ptr<Reader> open_csv(TextBlocks blocks, const ReadOptions& options);
std::unique_ptr<Reader> open_libsvm(TextBlocks blocks, const std::function<TextBlocks()>& open_again,
                                    const ReadOptions& options);
std::unique_ptr<Reader> open_parquet(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                     const ReadOptions& options);
std::unique_ptr<Reader> open_arrow_file(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                        const ReadOptions& options);
std::unique_ptr<Reader> open_arrow_stream(const std::shared_ptr<arrow::io::InputStream>& stream,
                                          const ReadOptions& options);

}  // namespace logis::cli
