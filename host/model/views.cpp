#include "host/model/views.hpp"

#include "host/messages.hpp"

namespace logis::host {
namespace {

kernels::Element element_of(DataType type) {
  return type == DataType::float64   ? kernels::Element::float64
         : type == DataType::float32 ? kernels::Element::float32
                                     : kernels::Element::uint8;
}

}  // namespace

kernels::Rows rows_of(const Data& data, bool intercept) {
  const MatrixView& x = data.features;
  if (x.data == nullptr && x.rows > 0 && x.columns > 0) refuse("the features are a null pointer");
  kernels::Rows rows{.count = x.rows, .on_device = data.memory == Memory::device, .stream = data.stream};
  if (intercept) rows.add({});
  if (x.columns > 0) rows.add({x.data, element_of(x.type), x.row_stride, x.column_stride, x.columns});
  const auto attach = [&](const VectorView& view, kernels::ColumnBlock& block, std::string_view name) {
    if (view.data == nullptr) return;
    if (view.size != x.rows)
      refuse("the features have {}, but there are {} {}", count_of(x.rows, "row"), view.size, name);
    block = {view.data, element_of(view.type), view.stride};
  };
  attach(data.outcome, rows.outcome.successes, "outcomes");
  attach(data.trials, rows.outcome.trials, "numbers of trials");
  attach(data.weights, rows.outcome.weights, "weights");
  attach(data.offset, rows.outcome.offsets, "offsets");
  return rows;
}

kernels::Rows rows_for(const Encoding& encoding, const Data& data) {
  const size_t columns = static_cast<size_t>(encoding.coefficient_count()) - (encoding.intercept ? 1 : 0);
  if (data.features.columns != columns)
    refuse("the model has {}, but the data have {}", count_of(columns, "feature"), data.features.columns);
  if (!encoding.outcome.offset.empty() && data.offset.data == nullptr && data.features.rows > 0) {
    refuse("the model was fitted with an offset, so it needs each row's own offset");
  }
  return rows_of(data, encoding.intercept);
}

const void* device_pointer(const Data& data) {
  if (data.memory == Memory::host) return nullptr;
  const void* pointer = data.features.columns > 0 ? data.features.data : data.outcome.data;
  if (pointer == nullptr) refuse("the data are said to be in device memory, but their pointer is null");
  return pointer;
}

}  // namespace logis::host
