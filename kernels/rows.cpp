#include "kernels/rows.hpp"

namespace logis::kernels {
namespace {

ColumnBlock advanced(ColumnBlock block, ptrdiff_t elements) {
  const ptrdiff_t bytes = block.element == Element::float64 ? 8 : block.element == Element::float32 ? 4 : 1;
  if (block.values != nullptr) block.values = static_cast<const char*>(block.values) + elements * bytes;
  return block;
}

}  // namespace

ColumnBlock ColumnBlock::slice(size_t first_row, size_t row_step) const {
  ColumnBlock block = advanced(*this, static_cast<ptrdiff_t>(first_row) * row_stride);
  block.row_stride *= static_cast<ptrdiff_t>(row_step);
  return block;
}

ColumnBlock ColumnBlock::column(size_t index) const {
  ColumnBlock block = advanced(*this, static_cast<ptrdiff_t>(index) * column_stride);
  block.width = 1;
  return block;
}

void Rows::add(const ColumnBlock& block) {
  features.push_back(block);
  centre.resize(centre.size() + block.width, 0);
  inverse_scale.resize(centre.size(), 1);
}

Rows Rows::slice(size_t first, size_t rows, size_t step) const {
  Rows part = *this;
  part.count = rows;
  for (ColumnBlock& block : part.features) block = block.slice(first, step);
  part.outcome = {outcome.successes.slice(first, step), outcome.trials.slice(first, step),
                  outcome.weights.slice(first, step), outcome.offsets.slice(first, step)};
  return part;
}

Rows Rows::select(const std::vector<size_t>& columns) const {
  std::vector<ColumnBlock> singles;
  for (const ColumnBlock& block : features) {
    for (size_t j = 0; j < block.width; ++j) singles.push_back(block.column(j));
  }
  Rows part{.count = count, .outcome = outcome, .on_device = on_device, .stream = stream};
  for (const size_t j : columns) {
    part.features.push_back(singles[j]);
    part.centre.push_back(centre[j]);
    part.inverse_scale.push_back(inverse_scale[j]);
  }
  return part;
}

}  // namespace logis::kernels
