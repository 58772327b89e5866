// A model file's content: named sections of bytes. docs/model-file.md lists them.
#pragma once

#include <deque>
#include <map>

#include "host/posterior/model_state.hpp"

namespace logis::host {

/// Throws std::out_of_range, which stands for a damaged file.
inline void require_agreement(bool holds) {
  if (!holds) throw std::out_of_range("its parts do not agree");
}

/// Takes bytes from the front of a file.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t count, size_t size = 1) {
    require_agreement(count <= rest_.size() / size);
    const std::string_view taken = rest_.substr(0, count * size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

struct Sections {
  std::map<std::string, std::string_view> bytes;  ///< Borrowed from a file, a model or `texts`.
  std::deque<std::string> texts;

  void add_text(const std::string& name, std::string text) { bytes[name] = texts.emplace_back(std::move(text)); }
};

Sections sections_of(const ModelState& state);

/// Removes the sections that it knows.
ModelState take_state(Sections& sections);

/// The migration: `reader` is at the header's length.
Sections sections_of_format_1(ByteReader reader);

}  // namespace logis::host
