#include "kernels/cuda/upload.hpp"

#include <algorithm>
#include <cstring>

namespace logis::kernels::cuda {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10U;  // stays in a core's cache for its checksum
constexpr size_t kWordBytes = 8;

template <class Cell>
void pack(const ColumnBlock& block, size_t rows, std::byte* out) {
  const auto* cells = static_cast<const Cell*>(block.values);
  const auto width = static_cast<ptrdiff_t>(block.width);
  const bool rows_are_dense = block.width == 1 || block.column_stride == 1;
  if (rows_are_dense && block.row_stride == width) {
    std::memcpy(out, cells, rows * block.width * sizeof(Cell));
    return;
  }
  auto* packed = reinterpret_cast<Cell*>(out);
  for (size_t r = 0; r < rows; ++r, cells += block.row_stride) {
    for (ptrdiff_t j = 0; j < width; ++j) *packed++ = cells[j * block.column_stride];
  }
}

}  // namespace

RowUpload::RowUpload(const Rows& rows) : copy_(rows) {
  copy_.features.clear();
  for (const ColumnBlock& block : rows.features) {
    const bool is_by_column = std::abs(block.column_stride) > std::abs(block.row_stride);
    for (size_t j = 0; j < (is_by_column ? block.width : 1); ++j)
      copy_.features.push_back(is_by_column ? block.column(j) : block);
  }
  for (ColumnBlock* block : copy_.blocks()) plan(*block);
}

void RowUpload::plan(const ColumnBlock& block) {
  offsets_.push_back(bytes());
  if (block.values == nullptr) return;
  const size_t row_bytes = block.width * block.cell_bytes();
  const size_t length = round_up(kChunkBytes / row_bytes + 1, kWordBytes);
  for (size_t first = 0; first < copy_.count; first += length) {
    const Chunk& chunk = chunks_.emplace_back(Chunk{block.slice(first, 1), std::min(length, copy_.count - first)});
    ends_.push_back(bytes() + round_up(chunk.rows * row_bytes, kWordBytes));
  }
}

Rows RowUpload::send(Session& session) const {
  const Array<std::byte> memory = session.make<std::byte>(bytes());
  session.context().order(session.stream(), session.context().copy_stream());
  return send(session, memory);
}

Rows RowUpload::send(Session& session, const Array<std::byte>& memory) const {
  session.stream_up(memory.values, ends_, [&](size_t index, std::byte* out) {
    const auto& [cells, rows] = chunks_[index];
    const size_t used = rows * cells.width * cells.cell_bytes();
    std::fill(out + used, out + round_up(used, kWordBytes), std::byte{0});
    (cells.element == Element::float64   ? pack<double>
     : cells.element == Element::float32 ? pack<float>
                                         : pack<std::uint8_t>)(cells, rows, out);
  });
  Rows copy = copy_;
  auto offset = offsets_.begin();
  for (ColumnBlock* block : copy.blocks()) {
    std::byte* start = memory.values + *offset++;
    if (block->values != nullptr)
      *block = {start, block->element, static_cast<ptrdiff_t>(block->width), 1, block->width};
  }
  copy.on_device = true;
  copy.owner = memory.memory();
  return copy;
}

}  // namespace logis::kernels::cuda
