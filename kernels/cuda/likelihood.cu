// Sums over rows for batches of draws. Rows are packed a stripe at a time, and packed stripes are kept while the device
// has room.
#include <utility>

#include "kernels/cuda/checks/sums.hpp"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/probe.cuh"
#include "kernels/cuda/remainders.cuh"
#include "kernels/cuda/row_sums.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kBlocksToFillDevice = 4096;

void to_slope_changes(cudaStream_t stream, Cells<float> tile, const SoftplusTerms<float>* rows) {
  for_each(stream, tile.rows, tile.columns,
           [=] __device__(size_t s, size_t r) { tile(s, r) = scalar::slope_change(rows[r], tile(s, r)); });
}

void join_gradients(cudaStream_t stream, Cells<const double> both, Cells<float> out) {
  for_each(stream, out.rows, out.columns, [=] __device__(size_t s, size_t j) {
    out(s, j) = static_cast<float>(both(s, j) + both(s, out.columns + j));
  });
}

void to_sides(cudaStream_t stream, Cells<const double> odd_and_even, Cells<double> out) {
  for_each(stream, out.rows, [=] __device__(size_t s) {
    out(s, 0) = odd_and_even(s, 1) + odd_and_even(s, 0);
    out(s, 1) = odd_and_even(s, 1) - odd_and_even(s, 0);
  });
}

class CudaLikelihood final : public Likelihood {
 public:
  CudaLikelihood(Session& session, Rows rows)
      : session_(session),
        rows_(std::move(rows)),
        feed_(session, rows_, Feed::Use::many_passes),
        fused_(session.run([&] { return can_fuse<RemainderSums<float>>(session, rows_.width()); })) {}

  ~CudaLikelihood() override { session_.return_cache(claimed_bytes_); }
  CudaLikelihood(const CudaLikelihood&) = delete;
  CudaLikelihood& operator=(const CudaLikelihood&) = delete;

  Quadratic expand(std::span<const double> point) override { return match_moments({{point.begin(), point.end()}}); }

  Quadratic match_moments(const Frame& gaussian) override {
    return session_.run([&] { return sum_quadratics(session_, feed_, rows_, gaussian); });
  }

  std::vector<double> evaluate(std::span<const double> points) override {
    return session_.run([&] { return sum_log_likelihoods(session_, feed_, rows_, points); });
  }

  void set_frame(Frame frame) override {
    kept_ = {};
    session_.return_cache(std::exchange(claimed_bytes_, 0));
    frame_ = std::make_shared<const Frame>(std::move(frame));
    session_.run([&] { device_frame_ = DeviceFrame(session_, *frame_); });
  }

  void remainders(Cells<const float> draws, Arithmetic arithmetic, Cells<double> out) override {
    session_.run([&] {
      if (arithmetic == Arithmetic::mixed) sum_remainders<__half>(draws, out);
      if (arithmetic == Arithmetic::float32) sum_remainders<float>(draws, out);
      if (arithmetic == Arithmetic::float64) sum_remainders<double>(draws, out);
      session_.wait();
    });
  }

  void gradient_changes(Cells<const float> draws, Cells<float> out) override {
    session_.run([&] { sum_gradients(draws, out); });
  }

  Arithmetic supported(Arithmetic wanted) const override { return wanted; }

  std::string kernel(Arithmetic arithmetic) const override {
    return fused_ && arithmetic == Arithmetic::mixed ? "fused" : "gemm";
  }

  std::string device() const override { return session_.name(); }

 private:
  template <class Operand>
  void sum_remainders(Cells<const float> draws, Cells<double> out) {
    const Vectors<Operand> packed = pack_draws<Operand>(session_, draws);
    const Array<float> lengths = draw_lengths(session_, draws);
    const Array<double> totals = session_.zeros<double>(packed.padded, 2);
    const Range sampled = sample_rows().rows;
    for_each_packed<Operand>([&](const PackedRows<Operand>& rows, size_t first_row) {
      const RemainderSums<RealOf<Operand>> sums{rows.series.values, rows.safe.values, rows.run_bounds.values,
                                                lengths.values};
      if constexpr (sizeof(Operand) == 2) {
        if (fused_) {
          const auto slab_for = [&](size_t blocks) { return rows.vectors.count * blocks / kBlocksToFillDevice; };
          const Array<float> partials = fused_partial_sums(session_, packed, rows.vectors, sums, slab_for);
          return add_partials(session_, partials.values, partials.columns, totals);
        }
      }
      for_each_tile(session_, packed, rows.vectors, 8, [&](const Array<Operand>& tile, size_t draw, size_t row) {
        add_tile_remainders<Operand>(session_, tile, row, sums, totals.slice(draw, tile.rows));
      });
      if constexpr (sizeof(Operand) == 8) {
        if (sampled.first - first_row < rows.vectors.count)
          check_in_double(draws, packed, rows, sums, sampled, first_row);
      }
    });
    to_sides(session_.stream(), totals, out);
  }

  /// The caller audits the sums in every arithmetic, and climbs when they fail. Even double can fail by rounding, so
  /// this repeats one block to tell that from a fault.
  void check_in_double(Cells<const float> draws, const Vectors<double>& packed, const PackedRows<double>& rows,
                       const RemainderSums<double>& sums, Range sampled, size_t first_row) {
    const size_t draw = session_.pick(draws.rows).first;
    const Range near_draws{draw / kVectorPadding * kVectorPadding, kVectorPadding};
    const Range block{sampled.first - first_row, sampled.count};
    const Array<double> totals = session_.zeros<double>(near_draws.count, 2);
    add_tile_remainders<double>(session_, dot_products<double>(session_, packed, near_draws, rows.vectors, block),
                                block.first, sums, totals);
    const Array<double> sides = session_.make<double>(totals.rows, 2);
    to_sides(session_.stream(), totals, sides);
    session_.then([frame = frame_,
                   found = probe(session_, {sides.slice(draw - near_draws.first, 1), draws.slice(draw, 1)}),
                   own = fetch_rows(session_, rows_.slice(sampled.first, sampled.count))] {
      check_remainders(own(), *frame, std::span(*found).subspan(2), (*found)[0], (*found)[1]);
    });
  }

  void sum_gradients(Cells<const float> draws, Cells<float> out) {
    const size_t width = rows_.width();
    const size_t block_rows = feed_.block_rows();
    const Vectors<float> packed = pack_draws<float>(session_, draws);
    const Array<double> sums = session_.zeros<double>(packed.padded, 2 * width);
    const SampledBlock sampled = sample_rows();
    for_each_packed<float>([&](const PackedRows<float>& rows, size_t first_row) {
      for_each_tile(session_, packed, rows.vectors, block_rows, [&](const Array<float>& tile, size_t draw, size_t row) {
        to_slope_changes(session_.stream(), tile, rows.safe.values + row);
        const Array<float> partials = session_.make<float>(tile.rows * width, tile.columns / block_rows);
        session_.gemm<float>(tile.rows, width, block_rows, {tile.values, tile.rows, false, tile.rows * block_rows},
                             {rows.vectors.from(row), rows.vectors.depth, true, rows.vectors.depth * block_rows},
                             partials.values, partials.columns);
        add_blocks(session_, partials.values, (first_row + row) / block_rows, partials.columns, sampled,
                   sums.slice(draw, tile.rows));
      });
    });
    join_gradients(session_.stream(), sums, out);
    if (rows_.count == 0) return;

    const size_t draw = session_.pick(draws.rows).first;
    session_.then([frame = frame_, width, seed = session_.random_word(),
                   found = probe(session_, {draws.slice(draw, 1), sums.slice(draw, 1), out.slice(draw, 1)}),
                   own = fetch_rows(session_, rows_.slice(sampled.rows.first, sampled.rows.count))] {
      const auto part = [&](size_t k) { return std::span<const double>(*found).subspan(k * width, width); };
      check_gradient_change(own(), *frame, part(0), part(1), seed);
      for (size_t j = 0; j < width; ++j)
        require_near("a gradient", part(3)[j], static_cast<float>(part(1)[j] + part(2)[j]), 0);
    });
  }

  SampledBlock sample_rows() { return {std::max<size_t>(rows_.count, 1), feed_.block_rows(), session_.random_word()}; }

  /// Calls `body(rows, first_row)`.
  template <class Operand, class Body>
  void for_each_packed(const Body& body) {
    auto& kept = std::get<std::vector<PackedRows<Operand>>>(kept_);
    for (size_t index = 0; index < feed_.stripes(); ++index) {
      if (index > 0) on_progress(static_cast<double>(index) / static_cast<double>(feed_.stripes()));
      PackedRows<Operand> rows = index < kept.size() ? kept[index] : PackedRows<Operand>{};
      if (index >= kept.size()) {
        feed_.visit(index, [&](const Stripe& stripe) {
          device_frame_.whiten(session_, stripe, [&](const WhitenedRows& whitened) {
            rows = pack_rows<Operand>(session_, stripe, whitened);
          });
        });
        const size_t bytes =
            rows.vectors.padded * (rows.vectors.depth * sizeof(Operand) + sizeof(RowTerms<RealOf<Operand>>));
        if (index == kept.size() && session_.claim_cache(bytes)) {
          claimed_bytes_ += bytes;
          kept.push_back(rows);
        }
      }
      body(rows, feed_.first_row(index));
    }
  }

  Session& session_;
  Rows rows_;
  Feed feed_;
  bool fused_;
  std::shared_ptr<const Frame> frame_;  ///< Checks that are still to be made share it.
  DeviceFrame device_frame_;
  size_t claimed_bytes_ = 0;
  std::tuple<std::vector<PackedRows<__half>>, std::vector<PackedRows<float>>, std::vector<PackedRows<double>>> kept_;
};

}  // namespace

std::unique_ptr<Likelihood> make_likelihood(Session& session, Rows rows) {
  return std::make_unique<CudaLikelihood>(session, std::move(rows));
}

}  // namespace logis::kernels::cuda
