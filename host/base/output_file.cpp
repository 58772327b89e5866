#include "logis/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>

#include "host/base/messages.hpp"
#include "logis/table.hpp"

namespace logis {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path, int code) {
  const bool bad_path = code == ENOENT || code == ENOTDIR || code == EISDIR || code == EACCES || code == ENAMETOOLONG;
  throw Error(bad_path ? ErrorKind::bad_input : ErrorKind::machine,
              fmt::format("cannot write {}: {}", printable(path.string()), std::generic_category().message(code)));
}

/// For a path such as /dev/stdout, which may stand for a file that is open for appending; otherwise -1.
int descriptor_named(std::filesystem::path path) {
  constexpr int kMostLinks = 8;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(path, ignored); ++links) {
    if (std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", ignored)) return std::stoi(path.filename());
    path = path.parent_path() / std::filesystem::read_symlink(path, ignored);
  }
  return -1;
}

}  // namespace

int open_temporary_file() {
  std::string path = std::filesystem::temp_directory_path() / "logis-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0)
    throw Error(ErrorKind::machine, "cannot make a temporary file: " + std::generic_category().message(errno));
  unlink(path.c_str());
  return descriptor;
}

OutputFile::OutputFile(const std::filesystem::path& path) : path_(path) {
  static std::atomic<unsigned> counter = 0;
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (const int open_already = exists ? descriptor_named(path) : -1; open_already >= 0) {
    descriptor_ = fcntl(open_already, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (exists && access(path.c_str(), W_OK) != 0) fail(path, errno);
    if (exists) path_ = std::filesystem::canonical(path);  // so that a link is written through
    do {
      temporary_ = path_.parent_path() / fmt::format(".logis-{}-{}.partial", getpid(), counter++);
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    } while (descriptor_ < 0 && errno == EEXIST);
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, existing.st_mode & 0777U);
  }
  if (descriptor_ < 0) fail(path, errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(path_, errno);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  if (fdatasync(descriptor_) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) fail(path_, errno);
  temporary_.clear();
}

}  // namespace logis
