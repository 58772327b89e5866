// Arrow's C structures, made by hand.
#pragma once

#include <utility>

#include "logis/arrow.hpp"

namespace logis::test {

/// A record batch of borrowed columns of doubles, which is also a stream of that one batch.
class ArrowBatch {
 public:
  explicit ArrowBatch(const Table& table) : types_(table.columns.size()), arrays_(table.columns.size()) {
    const auto rows = static_cast<std::int64_t>(table.rows);
    buffers_.reserve(2 * table.columns.size());
    for (size_t j = 0; j < table.columns.size(); ++j) {
      buffers_.insert(buffers_.end(), {nullptr, table.columns[j].numbers.data()});
      type_pointers_.push_back(&(types_[j] = {.format = "g", .name = table.columns[j].name.c_str()}));
      array_pointers_.push_back(&(arrays_[j] = {.length = rows, .n_buffers = 2, .buffers = &buffers_[2 * j]}));
    }
    schema = {.format = "+s", .n_children = std::ssize(types_), .children = type_pointers_.data(), .release = release};
    array = {.length = rows, .n_children = std::ssize(arrays_), .children = array_pointers_.data(), .release = release};
    stream = {.get_schema = get_schema, .get_next = get_next, .release = release, .private_data = this};
  }

  ArrowSchema schema{};
  ArrowArray array{};
  ArrowArrayStream stream{};

 private:
  template <class Structure>
  static void release(Structure* structure) {
    structure->release = nullptr;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    *out = static_cast<ArrowBatch*>(stream->private_data)->schema;
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& self = *static_cast<ArrowBatch*>(stream->private_data);
    *out = std::exchange(self.is_read_, true) ? ArrowArray{} : self.array;
    return 0;
  }

  std::vector<ArrowSchema> types_;
  std::vector<ArrowArray> arrays_;
  std::vector<ArrowSchema*> type_pointers_;
  std::vector<ArrowArray*> array_pointers_;
  std::vector<const void*> buffers_;
  bool is_read_ = false;
};

}  // namespace logis::test
