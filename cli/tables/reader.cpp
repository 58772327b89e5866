#include "cli/tables/reader.hpp"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/type_fwd.h>
#include <arrow/util/compression.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "cli/tables/formats.hpp"
#include "cli/tables/libsvm_line.hpp"

namespace logis::cli {
namespace {

using arrow::io::InputStream;

constexpr double kLeastBytesToRead = 0x1p20;
constexpr std::int64_t kSignatureBytes = 16;

std::string system_message() { return std::generic_category().message(errno); }

bool is_regular(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

/// A pipe, which Arrow's own files cannot open.
class PipeStream final : public InputStream {
 public:
  explicit PipeStream(int descriptor) : descriptor_(descriptor) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }

  arrow::Result<std::int64_t> Read(std::int64_t bytes, void* out) override {
    std::int64_t done = 0;
    while (done < bytes) {
      const ssize_t count = read(descriptor_, static_cast<char*>(out) + done, static_cast<size_t>(bytes - done));
      if (count < 0) return arrow::Status::IOError(system_message());
      if (count == 0) break;
      done += count;
    }
    position_ += done;
    return done;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t bytes) override {
    std::string text(static_cast<size_t>(bytes), '\0');
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count, Read(bytes, text.data()));
    text.resize(static_cast<size_t>(count));
    return arrow::Buffer::FromString(std::move(text));
  }

 private:
  int descriptor_;
  std::int64_t position_ = 0;
};

/// Copies a stream to a temporary file that has no name, and returns its descriptor.
int spool(InputStream& stream) {
  const int descriptor = open_temporary_file();
  const auto file = value_of(arrow::io::FileOutputStream::Open(dup(descriptor)), ErrorKind::machine);
  for (auto bytes = value_of(stream.Read(1 << 20)); bytes->size() > 0; bytes = value_of(stream.Read(1 << 20))) {
    check(file->Write(bytes), ErrorKind::machine);
  }
  return descriptor;
}

std::shared_ptr<InputStream> peekable(std::shared_ptr<InputStream> stream) {
  return value_of(arrow::io::BufferedInputStream::Create(4096, arrow::default_memory_pool(), std::move(stream)));
}

/// The file's bytes from the start, decompressed.
struct Bytes {
  explicit Bytes(int descriptor) {
    std::shared_ptr<InputStream> raw = std::make_shared<PipeStream>(descriptor);
    if (is_regular(descriptor)) {
      file = value_of(arrow::io::ReadableFile::Open(dup(descriptor)));
      const std::int64_t size = value_of(file->GetSize());
      raw = value_of(arrow::io::RandomAccessFile::GetStream(file, 0, size));
      share_read = [raw, size] { return static_cast<double>(value_of(raw->Tell())) / static_cast<double>(size); };
    }
    stream = peekable(raw);
    signature = value_of(stream->Peek(kSignatureBytes));
    const bool gzip = signature.starts_with("\x1f\x8b");
    if (!gzip && !signature.starts_with("\x28\xb5\x2f\xfd")) return;
    const auto codec = value_of(arrow::util::Codec::Create(gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD));
    stream = peekable(value_of(arrow::io::CompressedInputStream::Make(codec.get(), stream)));
    signature = value_of(stream->Peek(kSignatureBytes));
    file = nullptr;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> random_access() {
    return file ? file : value_of(arrow::io::ReadableFile::Open(spool(*stream)));
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file;  ///< Null unless the bytes lie in it as they are.
  std::shared_ptr<InputStream> stream;
  std::string signature;
  std::function<double()> share_read = [] { return -1.0; };
};

}  // namespace

std::shared_ptr<arrow::DataType> Reader::type_of(size_t /*column*/) const { return arrow::utf8(); }

Source::Source(ReadOptions options) : options_(std::move(options)), files_(list_files(options_.paths)) {
  require_memory(kLeastBytesToRead, "reading a file", {});
  if (is_joined()) return;
  naming_errors([&] {
    descriptor_ = files_[0].path == "-" ? dup(STDIN_FILENO) : ::open(files_[0].path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) refuse(system_message());
    const bool partly_read = is_regular(descriptor_) && lseek(descriptor_, 0, SEEK_CUR) != 0;
    if (!partly_read && (options_.read_once || is_regular(descriptor_))) return;
    PipeStream pipe(descriptor_);
    close(std::exchange(descriptor_, spool(pipe)));
  });
}

Source::~Source() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::unique_ptr<Reader> Source::open() const {
  if (is_joined()) return open_joined(options_, files_);
  Bytes bytes(descriptor_);
  const std::string& format = options_.format;
  if (bytes.signature.empty()) refuse("the file is empty");
  const auto not_csv = [&](bool is_text = false) -> const ReadOptions& {
    if (options_.serves_other_files) return options_;
    if (options_.no_header || options_.delimiter != 0 || options_.multiline)
      refuse("--no-header, --delimiter and --multiline are for CSV, which this file is not");
    if (!is_text && !options_.encoding.empty()) refuse("--encoding is for text, which this file is not");
    return options_;
  };
  if (format == "parquet" || (format.empty() && bytes.signature.starts_with("PAR1\x15")))
    return open_parquet(bytes.random_access(), not_csv());
  if (format.empty() || format == "arrow") {
    if (bytes.signature.starts_with(std::string_view("ARROW1\0", 7)))
      return open_arrow_file(bytes.random_access(), not_csv());
    if (format == "arrow" || bytes.signature.starts_with("\xff\xff\xff\xff"))
      return open_arrow_stream(bytes.stream, not_csv());
  }
  if (format.empty()) require_readable(bytes.signature);
  const auto text_of = [this](const Bytes& own) {
    return TextBlocks(options_.encoding.empty() ? own.stream : decoded(own.stream, options_.encoding), own.share_read);
  };
  TextBlocks blocks = text_of(bytes);
  if (format == "libsvm" || (format.empty() && looks_like_libsvm(blocks.head())))
    return open_libsvm(
        std::move(blocks), [&] { return text_of(Bytes(descriptor_)); }, not_csv(true));
  return open_csv(std::move(blocks), options_);
}

void Source::naming_errors(const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input || is_joined()) throw;
    refuse((files_[0].path == "-" ? "standard input" : files_[0].path) + ": " + error.what());
  }
}

}  // namespace logis::cli
