#include "host/rows/arrays.hpp"

#include "host/base/messages.hpp"

namespace logis::host {
namespace {

kernels::Element element_of(DataType type) {
  return type == DataType::float64   ? kernels::Element::float64
         : type == DataType::float32 ? kernels::Element::float32
                                     : kernels::Element::uint8;
}

/// The caller has plain products, where the model has centred ones.
kernels::Rows with_centred_products(const kernels::Rows& plain, std::span<const LowerTerm> terms) {
  if (plain.on_device) refuse("this model has products of columns, so it takes a table or an array in host memory");
  const std::vector<kernels::ColumnBlock> columns = plain.columns();
  const auto products = std::make_shared<std::map<size_t, std::vector<double>>>();
  for (const LowerTerm& term : terms) {
    const auto [entry, is_new] = products->try_emplace(term.product, plain.count);
    for (size_t r = 0; r < plain.count; ++r)
      entry->second[r] += (is_new ? columns[term.product].at(r) : 0) + term.weight * columns[term.lower].at(r);
  }
  kernels::Rows rows{.count = plain.count, .outcome = plain.outcome, .owner = products};
  for (size_t j = 0; j < columns.size(); ++j)
    rows.add(products->contains(j) ? kernels::ColumnBlock{products->at(j).data()} : columns[j]);
  return rows;
}

}  // namespace

Encoding encoding_of(const Data& data, bool intercept) {
  const size_t columns = data.features.columns;
  const size_t width = columns + (intercept ? 1 : 0);
  if (data.features.rows == 0) refuse("there are no rows to fit");
  if (data.outcome.data == nullptr) refuse("a fit needs the outcomes");
  if (width == 0 || width > kMaxCoefficients)
    refuse("a model needs from 1 to {} coefficients, not {}", kMaxCoefficients, width);
  if (!data.names.empty() && data.names.size() != columns)
    refuse("there are {} names for {} features", data.names.size(), columns);

  std::vector<std::string> names = data.names;
  while (names.size() < columns) names.push_back(fmt::format("V{}", names.size() + 1));
  Encoding encoding = Encoding::of_numbers(names, intercept);
  const auto role = [](const VectorView& view, const char* name) { return view.data != nullptr ? name : ""; };
  encoding.outcome = {data.labels.target,          data.labels.positive,          data.labels.negative,
                      role(data.trials, "trials"), role(data.weights, "weights"), role(data.offset, "offset")};
  return encoding;
}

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
  if (rows.on_device && rows.device_pointer() == nullptr)
    refuse("the data are said to be in device memory, but their pointer is null");
  return rows;
}

kernels::Rows rows_for(const Encoding& encoding, std::span<const LowerTerm> lower_terms, const Data& data) {
  if (!encoding.groupings.empty())
    refuse("the model has the grouping {}, so it takes a table and not an array", quote(encoding.groupings[0].name()));
  const size_t columns = static_cast<size_t>(encoding.coefficient_count()) - (encoding.intercept ? 1 : 0);
  if (data.features.columns != columns)
    refuse("the model has {}, but the data have {}", count_of(columns, "feature"), data.features.columns);
  if ((!encoding.outcome.offset.empty() || !encoding.offsets.empty()) && data.offset.data == nullptr &&
      data.features.rows > 0) {
    refuse("the model was fitted with an offset, so it needs each row's own offset");
  }
  const kernels::Rows rows = rows_of(data, encoding.intercept);
  return lower_terms.empty() ? rows : with_centred_products(rows, lower_terms);
}

}  // namespace logis::host
