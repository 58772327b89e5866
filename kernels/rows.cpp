#include "kernels/rows.hpp"

namespace logis::kernels {
namespace {

ColumnBlock advanced(ColumnBlock block, ptrdiff_t elements) {
  const ptrdiff_t bytes = elements * static_cast<ptrdiff_t>(block.cell_bytes());
  if (block.values != nullptr) block.values = static_cast<const char*>(block.values) + bytes;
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

const void* Rows::device_pointer() const {
  if (!on_device) return nullptr;
  Rows copy = *this;
  for (const ColumnBlock* block : copy.blocks()) {
    if (block->values != nullptr) return block->values;
  }
  return nullptr;
}

void Rows::add(const ColumnBlock& block) {
  features.push_back(block);
  centre.resize(centre.size() + block.width, 0);
  inverse_scale.resize(centre.size(), 1);
}

// NOLINTNEXTLINE(misc-no-recursion): a placed copy has none of its own
Rows Rows::slice(size_t first, size_t rows, size_t step) const {
  Rows part = *this;
  part.count = rows;
  part.varying = varying.from(first);
  for (ColumnBlock* block : part.blocks()) *block = block->slice(first, step);
  if (placed) part.placed = std::make_shared<Rows>(placed->slice(first, rows, step));
  return part;
}

std::vector<ColumnBlock*> Rows::blocks() {
  std::vector<ColumnBlock*> all;
  all.reserve(features.size() + 4);
  for (ColumnBlock& block : features) all.push_back(&block);
  all.insert(all.end(), {&outcome.successes, &outcome.trials, &outcome.weights, &outcome.offsets});
  return all;
}

std::vector<ColumnBlock> Rows::columns() const {
  std::vector<ColumnBlock> singles;
  for (const ColumnBlock& block : features) {
    for (size_t j = 0; j < block.width; ++j) singles.push_back(block.column(j));
  }
  return singles;
}

// NOLINTNEXTLINE(misc-no-recursion): as above
Rows Rows::select(const std::vector<size_t>& chosen) const {
  const std::vector<ColumnBlock> singles = columns();
  Rows part{.count = count, .outcome = outcome, .on_device = on_device, .stream = stream, .owner = owner};
  for (const size_t j : chosen) {
    part.features.push_back(singles[j]);
    part.centre.push_back(centre[j]);
    part.inverse_scale.push_back(inverse_scale[j]);
  }
  if (placed) part.placed = std::make_shared<Rows>(placed->select(chosen));
  return part;
}

Rows FetchedRows::view() const {
  const auto field = [](const double& first) {
    return ColumnBlock{&first, Element::float64, sizeof(Observation) / sizeof(double)};
  };
  const Observation& first = observations.at(0);
  Rows rows{.count = observations.size(),
            .outcome = {field(first.successes), field(first.trials), field(first.weight), field(first.offset)}};
  rows.add({features.data(), Element::float64, static_cast<ptrdiff_t>(width), 1, width});
  return rows;
}

}  // namespace logis::kernels
