// Column statistics, as a tree: a thread column statistics a few rows, and each level above merges a few nodes. The
// host repeats one node of every level.
#include "kernels/cpu/backend.hpp"
#include "kernels/cuda/checks/sums.hpp"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/feed.hpp"
#include "kernels/cuda/threads.cuh"
#include "kernels/cuda/upload.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kRowsInLeaf = 64;
constexpr size_t kChildren = 16;
constexpr size_t kStripesAtOnce = 3;  // a statistics needs little scratch

struct Level {
  Array<ColumnSums> columns;  ///< Features x nodes.
  Array<OutcomeSums> outcomes;

  Level(const Session& session, size_t width, size_t nodes)
      : columns(session.make<ColumnSums>(width, nodes)), outcomes(session.make<OutcomeSums>(nodes)) {}

  /// Call the result after the next wait, for these nodes merged.
  std::function<ColumnStatistics()> fetch(Session& session, Range nodes) const {
    return [width = columns.rows, sums = session.fetch(columns.column(nodes.first, nodes.count)),
            outcome_sums = session.fetch(outcomes.slice(nodes.first, nodes.count))] {
      ColumnStatistics whole{std::vector<ColumnSums>(width)};
      for (size_t i = 0; i < sums->size(); ++i) whole.columns[i % width].merge((*sums)[i]);
      for (const OutcomeSums& part : *outcome_sums) whole.outcome.merge(part);
      return whole;
    };
  }
};

void sum_leaves(cudaStream_t stream, const Feature* features, const Clip* clips, const OutcomeColumns& outcome,
                size_t count, Cells<double> trials, Cells<ColumnSums> columns, Cells<OutcomeSums> outcomes) {
  for_each(stream, outcomes.rows, [=] __device__(size_t leaf) {
    OutcomeSums sums;
    for (size_t r = leaf * kRowsInLeaf; r < lesser(count, (leaf + 1) * kRowsInLeaf); ++r) {
      const OutcomeSums row = OutcomeSums::of(outcome.at(r));
      trials(r) = row.trials;
      sums.merge(row);
    }
    outcomes(leaf) = sums;
  });
  for_each(stream, columns.size(), [=] __device__(size_t i) {
    const size_t first = i / columns.rows * kRowsInLeaf;
    const size_t end = lesser(count, first + kRowsInLeaf);
    const Feature feature = features[i % columns.rows];
    const Clip clip = clips == nullptr ? Clip{} : clips[i % columns.rows];
    ColumnSums sums;
    for (size_t r = first; r < end; ++r) {
      const double value = clip(feature.at(r));
      sums.weight += trials(r);
      sums.mean += trials(r) * value;
      if (trials(r) > 0) sums.min = std::fmin(sums.min, value);
      if (trials(r) > 0) sums.max = std::fmax(sums.max, value);
    }
    // Bounded, so that a constant column has its own value as its mean.
    sums.mean = sums.weight > 0 ? std::fmin(std::fmax(sums.mean / sums.weight, sums.min), sums.max) : 0;
    for (size_t r = first; r < end; ++r) {
      const double value = clip(feature.at(r));
      sums.squares += trials(r) * (value - sums.mean) * (value - sums.mean);
      sums.has_inner_value |= trials(r) > 0 && sums.min < value && value < sums.max;
    }
    columns.values[i] = sums;
  });
}

template <class Sums>
void merge_children(cudaStream_t stream, Cells<Sums> children, Cells<Sums> parents) {
  for_each(stream, parents.size(), [=] __device__(size_t i) {
    const size_t first = i / parents.rows * kChildren;
    Sums sums;
    for (size_t child = first; child < lesser(children.columns, first + kChildren); ++child)
      sums.merge(children(i % parents.rows, child));
    parents.values[i] = sums;
  });
}

Range members(size_t node, size_t length, size_t count) {
  return {node * length, std::min(length, count - node * length)};
}

}  // namespace

ColumnStatistics column_statistics_on_device(Session& session, const Rows& rows, std::span<const Clip> clips) {
  const size_t width = rows.width();
  const size_t length =
      round_up(kStripesAtOnce * session.settings().stripe_bytes / stripe_row_bytes(width) + 1, kRowsInLeaf);
  const Array<Clip> device_clips = session.upload(clips);
  const size_t checked_row = session.pick(rows.count).first;
  std::vector<std::function<ColumnStatistics()>> parts;
  for (size_t first = 0; first < rows.count; first += length) {
    const Rows part = rows.slice(first, std::min(length, rows.count - first));
    const Rows* resident = resident_cells(session, part);
    const Rows cells = resident != nullptr ? *resident : RowUpload(part).send(session);
    Level level(session, width, divide_up(part.count, kRowsInLeaf));
    sum_leaves(session.stream(), upload_features(session, part, cells).values,
               clips.empty() ? nullptr : device_clips.values, cells.outcome, part.count,
               session.make<double>(part.count), level.columns, level.outcomes);
    const bool is_checked = checked_row / length == first / length;
    size_t node = checked_row % length / kRowsInLeaf;
    if (is_checked) {
      const Range leaf = members(node, kRowsInLeaf, part.count);
      session.then(
          [=, found = level.fetch(session, {node, 1}), own = fetch_rows(session, part.slice(leaf.first, leaf.count))] {
            check_column_statistics(found(), cpu::make_backend(1)->column_statistics(own().view(), clips));
          });
    }
    while (level.outcomes.rows > 1) {
      const size_t children = level.outcomes.rows;
      const Level parents(session, width, divide_up(children, kChildren));
      merge_children<ColumnSums>(session.stream(), level.columns, parents.columns);
      merge_children(session.stream(), level.outcomes.reshaped(1, children),
                     parents.outcomes.reshaped(1, parents.outcomes.rows));
      node /= kChildren;
      if (is_checked) {
        session.then([found = parents.fetch(session, {node, 1}),
                      merged = level.fetch(session, members(node, kChildren, children))] {
          check_column_statistics(found(), merged());
        });
      }
      level = parents;
    }
    parts.push_back(level.fetch(session, {0, 1}));
  }
  session.wait();
  ColumnStatistics whole{std::vector<ColumnSums>(width)};
  for (const auto& part : parts) whole.merge(part());
  return whole;
}

}  // namespace logis::kernels::cuda
