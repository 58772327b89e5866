#include "kernels/cuda/feed.hpp"

#include "kernels/cpu/simd.hpp"
#include "kernels/cuda/device.cuh"
#include "kernels/parallel.hpp"

namespace logis::kernels::cuda {
namespace {

void gather(const Session& session, const Rows& rows, DeviceBytes& scratch, double* x, Observation* observations) {
  const size_t width = rows.width();
  std::vector<double> affine = rows.centre;
  affine.insert(affine.end(), rows.inverse_scale.begin(), rows.inverse_scale.end());
  const double* centre = session.upload<double>(affine, scratch);
  size_t first = 0;
  for (const ColumnBlock block : rows.features) {
    for_each(session.stream(), rows.count * block.width, [=] __device__(size_t i) {
      const size_t row = i / block.width;
      const size_t j = first + i % block.width;
      x[row * width + j] = (block.at(row, j - first) - centre[j]) * centre[width + j];
    });
    first += block.width;
  }
  const OutcomeColumns outcome = rows.outcome;
  for_each(session.stream(), rows.count, [=] __device__(size_t row) { observations[row] = outcome.at(row); });
}

void widen(cudaStream_t stream, const float* from, size_t count, double* to) {
  for_each(stream, count, [=] __device__(size_t i) { to[i] = from[i]; });
}

template <class Real>
void copy_rows(Session& session, const Rows& rows, Real* x, Observation* observations) {
  const size_t width = rows.width();
  const size_t piece = Session::kPinnedBytes / (width * sizeof(Real) + sizeof(Observation));
  const auto read_rows = cpu::loops().real<Real>().read_rows;
  for (size_t start = 0; start < rows.count; start += piece) {
    const size_t length = std::min(piece, rows.count - start);
    session.stage([&](std::byte* pinned) {
      auto* staged_observations = reinterpret_cast<Observation*>(pinned);
      auto* staged = reinterpret_cast<Real*>(staged_observations + length);
      parallel_ranges(session.settings().threads, length, 16384 / width + 1, [&](size_t first, size_t count) {
        read_rows(rows, start + first, count, staged + first * width, width);
        for (size_t r = first; r < first + count; ++r) staged_observations[r] = rows.outcome.at(start + r);
      });
      const auto copy = [&](void* to, const void* from, size_t bytes) {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, session.copy_stream()), "copying rows to it");
      };
      copy(x + start * width, staged, length * width * sizeof(Real));
      copy(observations + start, staged_observations, length * sizeof(Observation));
    });
  }
}

}  // namespace

Feed::Feed(Session& session, Use use, size_t width)
    : session_(session),
      use_(use),
      length_(round_up(session.settings().stripe_bytes / (width * sizeof(double) + 64) + 1, 256)) {}

void Feed::visit(const Rows& rows, size_t index, const std::function<void(const Stripe&)>& body) {
  const size_t first = index * length_;
  const size_t count = std::min(length_, rows.count - first);
  const size_t bytes = count * (sizeof(Observation) + rows.width() * sizeof(double));
  const auto stripe_in = [&](const DeviceBytes& memory) {
    auto* observations = memory.as<Observation>();
    return std::pair(reinterpret_cast<double*>(observations + count), observations);
  };

  const size_t packed_bytes = rows.count * (2 * rows.width() + 100);  // those serve more passes, so they come first
  if (use_ == Use::many_passes && !rows.on_device && index == kept_.size() &&
      session_.claim_cache(bytes, packed_bytes)) {
    claimed_bytes_ += bytes;
    DeviceBytes memory;
    memory.reserve<std::byte>(bytes);
    upload(rows.slice(first, count), stripe_in(memory).first, stripe_in(memory).second);
    kept_.push_back(std::move(memory));
  }
  if (index < kept_.size()) return body({first, count, stripe_in(kept_[index]).first, stripe_in(kept_[index]).second});

  const size_t buffer = rows.on_device ? 0 : index % 2;
  passing_[buffer].reserve<std::byte>(bytes);
  const auto [x, observations] = stripe_in(passing_[buffer]);
  if (rows.on_device) {
    session_.order(static_cast<cudaStream_t>(rows.stream), session_.stream());
    gather(session_, rows.slice(first, count), scratch_, x, observations);
  } else {
    session_.await_read(buffer);
    upload(rows.slice(first, count), x, observations);
  }
  body({first, count, x, observations});
  session_.mark_read(buffer);
}

void Feed::upload(const Rows& rows, double* x, Observation* observations) {
  const auto is_double = [](const ColumnBlock& block) {
    return block.values != nullptr && block.element == Element::float64;
  };
  if (use_ == Use::one_pass_in_float && std::none_of(rows.features.begin(), rows.features.end(), is_double)) {
    auto* narrow = scratch_.reserve<float>(rows.count * rows.width());
    copy_rows(session_, rows, narrow, observations);
    widen(session_.copy_stream(), narrow, rows.count * rows.width(), x);
  } else {
    copy_rows(session_, rows, x, observations);
  }
  session_.order(session_.copy_stream(), session_.stream());
}

void DeviceFrame::assign(const Session& session, const Frame& frame) {
  width_ = frame.centre.size();
  identity_ = frame.factor.empty();
  session.upload<double>(frame.centre, centre_);
  session.upload<double>(frame.factor, factor_);
}

DeviceFrame::Whitened DeviceFrame::whiten(const Session& session, const Stripe& stripe) {
  auto* products = products_.reserve<double>(stripe.count);
  session.gemm<double>(stripe.count, 1, width_, {stripe.x, width_, true}, {centre_.as<double>(), width_}, products);
  if (identity_) return {stripe.x, products};
  auto* rows = rows_.reserve<double>(width_ * stripe.count);
  session.gemm<double>(width_, stripe.count, width_, {factor_.as<double>(), width_, true}, {stripe.x, width_}, rows);
  return {rows, products};
}

}  // namespace logis::kernels::cuda
