#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"

namespace logis {

struct TextColumnBuilder::Codes {
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> of_text;
};

TextColumnBuilder::TextColumnBuilder(Column& column) : column_(&column), codes_(std::make_unique<Codes>()) {
  column.type = ColumnType::text;
}
TextColumnBuilder::~TextColumnBuilder() = default;
TextColumnBuilder::TextColumnBuilder(TextColumnBuilder&&) noexcept = default;

std::int32_t TextColumnBuilder::code_of(std::string_view text) {
  if (const auto found = codes_->of_text.find(text); found != codes_->of_text.end()) return found->second;
  if (text.size() > kMaxCellBytes) {
    host::refuse("column {} has a cell of {} bytes, starting {}, and the limit is 1 MiB; {} the column",
                 quote(column_->name), text.size(), quote(text), host::option("drop"));
  }
  column_->levels.emplace_back(text);
  return codes_->of_text[column_->levels.back()] = static_cast<std::int32_t>(column_->levels.size() - 1);
}

Column as_text(const Column& column, char decimal) {
  if (column.type == ColumnType::text) return column;
  Column text{
      .name = column.name, .type = ColumnType::text, .is_category = column.is_category, .origin = Origin::values};
  std::unordered_map<double, std::int32_t> code_of;
  for (const double value : column.numbers) {
    if (std::isnan(value)) {
      text.codes.push_back(-1);
      continue;
    }
    const auto [entry, is_new] = code_of.try_emplace(value, static_cast<std::int32_t>(code_of.size()));
    if (is_new) text.levels.push_back(host::spell(value, column.type));
    if (is_new && column.type == ColumnType::number && decimal == ',')
      std::ranges::replace(text.levels.back(), '.', ',');
    text.codes.push_back(entry->second);
  }
  return text;
}

}  // namespace logis
