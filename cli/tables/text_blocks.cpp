#include <arrow/buffer.h>
#include <arrow/io/transform.h>
#include <arrow/util/utf8.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <utility>

#include "cli/tables/formats.hpp"

namespace logis::cli {
namespace {

constexpr size_t kHeadBytes = size_t{128} << 10U;
constexpr size_t kHeadLines = 12;
constexpr size_t kMostBytesOfCharacter = 4;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

size_t count_of(std::string_view text, char byte) {
  size_t count = 0;
  for (size_t at = text.find(byte); at != std::string_view::npos; at = text.find(byte, at + 1)) ++count;
  return count;
}

}  // namespace

std::shared_ptr<arrow::io::InputStream> decoded(std::shared_ptr<arrow::io::InputStream> stream,
                                                const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    refuse("--encoding " + quote(encoding) + " is not known; 'iconv --list' has the names");
  const auto convert =
      [encoding, converter = std::shared_ptr<void>(opened, iconv_close), held = std::string()](
          const std::shared_ptr<arrow::Buffer>& bytes) mutable -> arrow::Result<std::shared_ptr<arrow::Buffer>> {
    held += std::string_view(*bytes);
    std::string text(kMostBytesOfCharacter * held.size(), '\0');
    char* from = held.data();
    char* to = text.data();
    size_t left = held.size();
    size_t room = text.size();
    const bool stopped = iconv(converter.get(), &from, &left, &to, &room) == static_cast<size_t>(-1);
    if (stopped && (errno == EILSEQ || bytes->size() == 0))
      return arrow::Status::Invalid("it is not text in the --encoding ", encoding);
    held.erase(0, held.size() - left);  // what is left is part of a character
    text.resize(text.size() - room);
    return arrow::Buffer::FromString(std::move(text));
  };
  return std::make_shared<arrow::io::TransformInputStream>(std::move(stream), convert);
}

size_t count_lines(std::string_view text) {
  const size_t line_feeds = count_of(text, '\n');
  return line_feeds > 0 ? line_feeds : count_of(text, '\r');
}

void require_utf8(std::string_view text, size_t first_line) {
  arrow::util::InitializeUTF8();
  const auto is_text = [](std::string_view part) {
    return arrow::util::ValidateUTF8(part) && part.find('\0') == std::string_view::npos;
  };
  if (is_text(text)) return;
  size_t start = 0;
  size_t end = 0;
  do {
    start = end;
    end = std::min(text.find_first_of("\r\n", start), text.size() - 1) + 1;
  } while (end < text.size() && is_text(text.substr(start, end - start)));
  refuse(
      fmt::format("line {} is not UTF-8 text; save the file as CSV in UTF-8, or name its --encoding, such as "
                  "windows-1252 or utf-16",
                  first_line + count_lines(text.substr(0, start))));
}

TextBlocks::TextBlocks(std::shared_ptr<arrow::io::InputStream> stream, std::function<double()> share_read)
    : stream_(std::move(stream)), share_read_(std::move(share_read)) {
  read_more(kHeadBytes);
  if (pending_.starts_with(kByteOrderMark)) pending_.erase(0, kByteOrderMark.size());
}

void TextBlocks::read_more(size_t bytes) {
  size_t length = pending_.size();
  pending_.resize(length + bytes);
  while (length < pending_.size() && !at_end_) {
    const auto count = static_cast<size_t>(
        value_of(stream_->Read(static_cast<std::int64_t>(pending_.size() - length), &pending_[length])));
    at_end_ = count == 0;
    length += count;
    bytes_read_ += count;
  }
  pending_.resize(length);
  if (at_end_ && !pending_.empty() && !pending_.ends_with('\n') && !pending_.ends_with('\r')) {
    pending_ += pending_.find('\n') == std::string::npos ? '\r' : '\n';
  }
}

std::string_view TextBlocks::head() {
  while (!at_end_ && pending_.size() < kMaxLineBytes && count_lines(pending_) < kHeadLines)
    read_more(pending_.size() + 1);
  const size_t end = pending_.find_last_of("\r\n");
  if (end == std::string::npos && !at_end_)
    refuse(fmt::format("the first line is over {} MiB long, which is the limit", kMaxLineBytes >> 20U));
  return std::string_view(pending_).substr(0, end + 1);
}

void TextBlocks::skip(size_t bytes) {
  line_ += count_lines(std::string_view(pending_).substr(0, bytes));
  pending_.erase(0, bytes);
}

TextBlocks::Block TextBlocks::next(const std::function<size_t(std::string_view)>& whole_records, size_t bytes) {
  size_t length = 0;
  for (size_t wanted = bytes; length == 0; wanted *= 2) {
    if (!at_end_ && pending_.size() < wanted) read_more(wanted - pending_.size());
    if (at_end_ && pending_.size() <= wanted) {
      length = pending_.size();
      break;
    }
    std::string_view window = std::string_view(pending_).substr(0, wanted);
    if (window.ends_with('\r')) window.remove_suffix(1);  // its line feed may follow
    length = whole_records(window);
    if (length == 0 && wanted >= kMaxLineBytes) {
      refuse(fmt::format("the record at line {} is over {} MiB long, which is the limit; is a closing quote missing?",
                         line_, kMaxLineBytes >> 20U));
    }
  }
  Block block{std::exchange(pending_, pending_.substr(length)), line_, at_end_ && pending_.empty(), share_read_()};
  block.text.resize(length);
  line_ += count_lines(block.text);
  return block;
}

double TextBlocks::estimated_bytes() const {
  const double share = at_end_ ? 1 : share_read_();
  return share > 0 ? static_cast<double>(bytes_read_) / share : 0;
}

}  // namespace logis::cli
