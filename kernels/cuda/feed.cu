#include "kernels/cuda/feed.hpp"

#include <algorithm>

#include "kernels/cpu/backend.hpp"
#include "kernels/cuda/threads.cuh"
#include "kernels/cuda/upload.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kLongestBlock = 2048;
constexpr size_t kRowScratchBytes = 64;

/// A thread takes some adjacent features, so that it uses the whole of what it loads from a row-major array.
void gather_rows(cudaStream_t stream, const Feature* features, const OutcomeColumns& outcome, size_t count,
                 Cells<double> x, Observation* observations) {
  constexpr size_t kFeatures = 16;
  for_each(stream, x.rows, divide_up(x.columns, kFeatures), [=] __device__(size_t r, size_t group) {
    if (group == 0) observations[r] = r < count ? outcome.at(r) : Observation{0, 0, 0, 0};
    double cells[kFeatures];
#pragma unroll
    for (size_t k = 0; k < kFeatures; ++k) {
      const size_t j = group * kFeatures + k;
      cells[k] = r < count && j < x.columns ? features[j].at(r) : 0;
    }
#pragma unroll
    for (size_t k = 0; k < kFeatures; ++k) {
      if (group * kFeatures + k < x.columns) x(r, group * kFeatures + k) = cells[k];
    }
  });
}

FetchedRows standardised(const Rows& rows, int threads) {
  FetchedRows fetched{rows.width(), std::vector<double>(rows.count * rows.width()),
                      std::vector<Observation>(rows.count)};
  cpu::make_backend(threads)->fetch(rows, fetched.features.data(), fetched.observations.data());
  return fetched;
}

}  // namespace

const Rows* resident_cells(const Session& session, const Rows& rows) {
  if (!rows.on_device) return rows.placed.get();
  session.context().order(static_cast<cudaStream_t>(rows.stream), session.stream());
  return &rows;
}

Array<Feature> upload_features(Session& session, const Rows& rows, const Rows& resident) {
  std::vector<Feature> features;
  for (const ColumnBlock& cells : resident.columns())
    features.push_back({cells, rows.centre[features.size()], rows.inverse_scale[features.size()]});
  return session.upload<Feature>(features);
}

std::function<FetchedRows()> fetch_rows(Session& session, const Rows& rows) {
  const int threads = session.settings().threads;
  if (!rows.on_device) return [=] { return standardised(rows, threads); };
  Rows raw = rows;
  std::ranges::fill(raw.centre, 0);
  std::ranges::fill(raw.inverse_scale, 1);
  const auto x = session.make<double>(rows.count, rows.width());
  const auto observations = session.make<Observation>(rows.count);
  gather_rows(session.stream(), upload_features(session, raw, *resident_cells(session, raw)).values, rows.outcome,
              rows.count, x, observations.values);
  return [=, cells = session.fetch(x), outcomes = session.fetch(observations)] {
    const FetchedRows outcome_only{0, {}, *outcomes};
    Rows copy{.count = rows.count,
              .centre = rows.centre,
              .inverse_scale = rows.inverse_scale,
              .outcome = outcome_only.view().outcome};
    copy.features = {{cells->data(), Element::float64, 1, static_cast<ptrdiff_t>(rows.count), rows.width()}};
    return standardised(copy, threads);
  };
}

Feed::Feed(Session& session, const Rows& rows, Use use) : session_(session), rows_(rows), use_(use) {
  // A single pass is a pipeline, which shorter stripes fill and drain sooner.
  const size_t bytes = session.settings().stripe_bytes / (use == Use::one_pass ? 2 : 1);
  const size_t most_rows = bytes / (stripe_row_bytes(rows.width()) + kRowScratchBytes) + 1;
  // With twice as many rows as columns, a block's curvature is half the size of its rows.
  const size_t wanted =
      use == Use::one_pass ? 1 : std::min({2 * rows.width(), kLongestBlock, rows.count + 1, most_rows});
  block_rows_ = round_up(wanted, kVectorPadding);
  const size_t equal_parts = divide_up(rows.count, divide_up(rows.count + 1, most_rows));
  length_ = round_up(std::max<size_t>(equal_parts, 1), block_rows_);
}

void Feed::visit(size_t index, const std::function<void(const Stripe&)>& body) {
  const size_t count = std::min(length_, rows_.count - first_row(index));
  const Gathered stripe = index < kept_.size() ? kept_[index] : gather(index, count);
  const size_t bytes = stripe.x.rows * stripe_row_bytes(rows_.width());
  // Packed rows serve more passes, so they come first.
  if (use_ == Use::many_passes && index == kept_.size() &&
      session_.claim_cache(bytes, rows_.count * packed_row_bytes(rows_.width()))) {
    claimed_bytes_ += bytes;
    kept_.push_back(stripe);
  }
  body({first_row(index), count, stripe.x, stripe.observations.values});
}

Feed::Gathered Feed::gather(size_t index, size_t count) {
  const Rows part = rows_.slice(first_row(index), count);
  const size_t padded = round_up(count, block_rows_);
  Gathered stripe{session_.make<double>(padded, part.width()), session_.make<Observation>(padded)};
  const auto gather_from = [&](const Rows& cells) {
    gather_rows(session_.stream(), upload_features(session_, part, cells).values, cells.outcome, count, stripe.x,
                stripe.observations.values);
  };
  if (const Rows* resident = resident_cells(session_, part)) {
    gather_from(*resident);
    return stripe;
  }

  Context& context = session_.context();
  const RowUpload upload(part);
  if (passing_[0].rows < upload.bytes()) {
    for (size_t k = 0; k < std::min(passing_.size(), stripes()); ++k)
      passing_[k] = session_.make<std::byte>(upload.bytes());
    context.order(context.stream(), context.copy_stream());
  }
  const size_t buffer = index % passing_.size();
  context.await_read(buffer);
  gather_from(upload.send(session_, passing_[buffer]));
  context.mark_read(buffer);
  return stripe;
}

DeviceFrame::DeviceFrame(Session& session, const Frame& frame) {
  std::vector<double> cells = frame.centre;
  cells.insert(cells.end(), frame.factor.begin(), frame.factor.end());
  columns_ = {session.upload<double>(cells).memory(), frame.centre.size(), cells.size() / frame.centre.size()};
}

void DeviceFrame::whiten(const Session& session, const Stripe& stripe,
                         const std::function<void(const WhitenedRows&)>& body) const {
  const size_t width = columns_.rows;
  const Array<double> products = session.make<double>(stripe.x.rows, columns_.columns);
  session.gemm<double>(products.rows, products.columns, width, {stripe.x.values, stripe.x.stride},
                       {columns_.values, width}, products.values);
  body({columns_.columns == 1 ? stripe.x : Cells<const double>(products.column(1, width)), products.values});
}

}  // namespace logis::kernels::cuda
