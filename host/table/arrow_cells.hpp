// One column's cells, from arrays of any Arrow type.
#pragma once

#include "logis/arrow.hpp"

namespace logis::host {

class ColumnImporter {
 public:
  /// It borrows the type, and throws if that cannot be read.
  ColumnImporter(const std::string& name, const ArrowSchema& type, ColumnNeed need);
  ColumnImporter(const ColumnImporter&) = delete;
  ColumnImporter& operator=(const ColumnImporter&) = delete;

  /// Takes `count` cells from `first`.
  void append(const ArrowArray& array, std::int64_t first, std::int64_t count);

  Column take() && { return std::move(column_); }

 private:
  struct Cells;

  void append_plain(const Cells& cells);
  void append_dictionary(const Cells& indices);
  void add_texts(const Cells& cells, const std::function<std::string_view(size_t)>& text_at);
  template <class Integer>
  void add_integers(const Cells& cells);
  template <class NumberAt>
  void add_numbers(const Cells& cells, const NumberAt& number_at);

  const ArrowSchema& type_;
  std::string_view format_;
  bool keeps_spelling_;
  Column column_;
  std::optional<TextColumnBuilder> text_;
};

}  // namespace logis::host
