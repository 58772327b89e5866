#pragma once

#include <filesystem>
#include <string_view>

#include "logis/export.h"

namespace logis {

/// A file that appears whole or not at all: it is written under another name, and renamed by `commit`.
/// A path that is not a regular file, such as a pipe, is written directly.
class LOGIS_API OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void commit();

  /// What a signal handler must remove; empty if nothing.
  const std::filesystem::path& temporary_path() const { return temporary_; }

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// The descriptor of a new file that has no name, in the folder for temporary files. The caller closes it.
LOGIS_API int open_temporary_file();

}  // namespace logis
