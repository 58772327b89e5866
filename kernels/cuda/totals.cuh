// Each draw's sum of weight x probability over the rows of a group. A tile's rows are sorted by group and cut into
// short segments; the segments are summed, and then those of each group.
#pragma once

#include <numeric>

#include "kernels/cuda/scoring.cuh"

namespace logis::kernels::cuda {

/// Segment g holds the rows order[bounds[g]] to order[bounds[g + 1] - 1]. Run k is the segments from runs[k] to
/// runs[k + 1] - 1, which all belong to the group slots[k].
struct Segments {
  static constexpr size_t kLongest = 64;

  std::vector<std::uint32_t> order, bounds{0}, runs{0}, slots;

  /// Rows of a negative slot are left out.
  explicit Segments(std::span<const std::int32_t> slot) : order(slot.size()) {
    std::iota(order.begin(), order.end(), 0U);
    std::erase_if(order, [&](std::uint32_t r) { return slot[r] < 0; });
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return slot[a] < slot[b]; });
    for (std::uint32_t k = 1; k <= order.size(); ++k) {
      const bool ends_run = k == order.size() || slot[order[k]] != slot[order[k - 1]];
      if (ends_run || k - bounds.back() == kLongest) bounds.push_back(k);
      if (!ends_run) continue;
      runs.push_back(static_cast<std::uint32_t>(count()));
      slots.push_back(static_cast<std::uint32_t>(slot[order[k - 1]]));
    }
  }

  size_t count() const { return bounds.size() - 1; }
};

template <class Real>
void sum_segments(cudaStream_t stream, const RowTile<Real>& tile, const Observation* observations,
                  const std::uint32_t* order, const std::uint32_t* bounds, Cells<double> sums) {
  for_each(stream, sums.rows, sums.columns, [=] __device__(size_t draw, size_t segment) {
    double sum = 0;
    for (size_t k = bounds[segment]; k < bounds[segment + 1]; ++k) {
      const size_t row = order[k];
      const auto logit = static_cast<Real>(tile.geometry[row].logit + tile.change(row, draw));
      const double lesser = scalar::sigmoid(logit > 0 ? -logit : logit);  // float cannot tell how far p is from one
      sum += observations[row].weight * (logit > 0 ? 1 - lesser : lesser);
    }
    sums(draw, segment) = sum;
  });
}

inline void merge_segments(cudaStream_t stream, Cells<const double> sums, const std::uint32_t* runs,
                           Cells<const std::uint32_t> slots, Cells<double> totals) {
  for_each(stream, sums.rows, slots.rows, [=] __device__(size_t draw, size_t run) {
    double sum = 0;
    for (size_t segment = runs[run]; segment < runs[run + 1]; ++segment) sum += sums(draw, segment);
    totals(draw, slots(run)) += sum;
  });
}

/// Adds to `totals`, draws x slots.
template <class Real>
void add_to_totals(Session& session, const RowTile<Real>& tile, const Observation* observations,
                   const Segments& segments, Cells<double> totals) {
  std::vector<std::uint32_t> lists = segments.order;
  for (const auto* list : {&segments.bounds, &segments.runs, &segments.slots})
    lists.insert(lists.end(), list->begin(), list->end());
  const Array<std::uint32_t> on_device = session.upload<std::uint32_t>(lists);
  const std::uint32_t* order = on_device.values;
  const std::uint32_t* bounds = order + segments.order.size();
  const std::uint32_t* runs = bounds + segments.bounds.size();
  const std::uint32_t* slots = runs + segments.runs.size();

  const Array<double> sums = session.make<double>(totals.rows, segments.count());
  sum_segments(session.stream(), tile, observations, order, bounds, sums);
  merge_segments(session.stream(), sums, runs, {slots, segments.slots.size()}, totals);
}

}  // namespace logis::kernels::cuda
