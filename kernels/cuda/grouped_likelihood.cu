// A thread takes one draw through a chunk of levels. A warp's threads have adjacent draws, so they read a row once and
// their parameters together. Each chunk has sums of its own, which keeps the result repeatable.
#include "kernels/cuda/checks/levels.hpp"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/probe.cuh"
#include "kernels/scalar_levels.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kMostLevelChunks = 256;
constexpr size_t kLeastRowsInLevelChunk = 64;
constexpr size_t kUsualLevelDraws = 1024;

/// Each array has a row for each draw, and its columns for one chunk after another.
template <class Real>
struct SumLevelChunk {
  LevelJob<Real> shared;
  const size_t* chunks;
  Cells<const Real> points;
  Cells<Real> scratch, values, gradients;
  size_t scratch_lanes;

  __device__ void operator()(size_t s, size_t chunk) const {
    LevelJob<Real> job = shared;
    job.first_level = chunks[chunk];
    job.end_level = chunks[chunk + 1];
    job.point = {&points(s, 0), points.stride};
    job.scratch = {&scratch(s, chunk * scratch_lanes), scratch.stride};
    job.value = {&values(s, 2 * chunk), values.stride};
    if (gradients.values != nullptr) job.gradient = {&gradients(s, chunk * points.columns), gradients.stride};
    scalar::sum_levels<Real>(job);
  }
};

/// Column j of `out` is the sum of the columns j, j + out.columns and so on.
template <class Real>
void add_chunks(cudaStream_t stream, Cells<const Real> parts, Cells<double> out) {
  for_each(stream, out.rows, out.columns, [=] __device__(size_t s, size_t j) {
    double sum = 0;
    for (size_t k = j; k < parts.columns; k += out.columns) sum += parts(s, k);
    out(s, j) = sum;
  });
}

class CudaGroupedLikelihood final : public GroupedLikelihood {
 public:
  CudaGroupedLikelihood(Session& session, const GroupedRows& rows)
      : session_(session), rows_(rows), longest_level_(rows.longest_level()) {
    const size_t chunk_bytes = kUsualLevelDraws * sizeof(float) * (2 * longest_level_ + rows.layout.point_size());
    chunks_ = rows.chunks(std::clamp<size_t>(
        std::min(rows.count() / kLeastRowsInLevelChunk, working_bytes() / chunk_bytes), 1, kMostLevelChunks));
    session_.run([&] {
      cells_ = session_.upload<double>(rows.cells);
      if (!rows.slots.empty()) slots_ = session_.upload<std::int32_t>(rows.slots);
      starts_ = session_.upload<size_t>(rows.starts);
      device_chunks_ = session_.upload<size_t>(chunks_);
      session_.wait();
    });
  }

  void evaluate(Cells<const double> points, const Quadrature& rule, bool in_double, Cells<double> values,
                Cells<double> gradients) override {
    const size_t draw_bytes = (chunks_.size() - 1) * (in_double ? sizeof(double) : sizeof(float)) *
                              (scratch_lanes(longest_level_, rule) + points.columns);
    const size_t most = round_up(working_bytes() / draw_bytes + 1, kWarpThreads);
    for (size_t first = 0; first < points.rows; first += most) {
      const size_t count = std::min(most, points.rows - first);
      const Cells<double> part = gradients.values == nullptr ? gradients : gradients.slice(first, count);
      session_.run([&] {
        in_double ? sum<double>(points.slice(first, count), rule, values.slice(first, count), part)
                  : sum<float>(points.slice(first, count), rule, values.slice(first, count), part);
      });
    }
  }

 private:
  size_t working_bytes() const { return 4 * session_.settings().tile_bytes; }

  template <class Real>
  void sum(Cells<const double> points, const Quadrature& rule, Cells<double> values, Cells<double> gradients) {
    const size_t draws = points.rows;
    const size_t chunks = chunks_.size() - 1;
    const size_t lanes = scratch_lanes(longest_level_, rule);
    std::vector<Real> narrowed(points.size());
    for (size_t j = 0; j < points.columns; ++j) std::copy_n(&points(0, j), draws, &narrowed[j * draws]);
    const Array<Real> uploaded = session_.upload<Real>(narrowed);
    const Array<double> nodes = session_.upload<double>(rule.nodes);
    const Array<Real> scratch = session_.make<Real>(draws, chunks * lanes);
    const Array<Real> partial_values = session_.make<Real>(draws, 2 * chunks);
    const Array<Real> partial_gradients =
        gradients.values == nullptr ? Array<Real>() : session_.zeros<Real>(draws, chunks * points.columns);
    for_each(session_.stream(), draws, chunks,
             SumLevelChunk<Real>{{rows_.layout, cells_.values, slots_.values, starts_.values, nodes.values, rule.count},
                                 device_chunks_.values,
                                 uploaded.reshaped(draws, points.columns),
                                 scratch,
                                 partial_values,
                                 partial_gradients,
                                 lanes});

    const size_t s = session_.pick(draws).first;
    const size_t chunk = session_.pick(chunks).first;
    const Fetched<double> found_values = deliver<Real>(partial_values, s, values);
    const Fetched<double> found_gradients =
        gradients.values == nullptr ? nullptr : deliver<Real>(partial_gradients, s, gradients);
    session_.then([&] {
      const std::span<const double> gradient =
          found_gradients ? std::span<const double>(*found_gradients).subspan(chunk * points.columns, points.columns)
                          : std::span<const double>();
      check_levels(rows_, rule, {chunks_[chunk], chunks_[chunk + 1], sizeof(Real) == sizeof(double)},
                   points.slice(s, 1), (*found_values)[2 * chunk] + (*found_values)[2 * chunk + 1], gradient);
    });
    session_.wait();
  }

  /// Queues the sums over chunks for `out`, and returns the parts of draw s.
  template <class Real>
  Fetched<double> deliver(Cells<Real> parts, size_t s, Cells<double> out) {
    const Array<double> sums = session_.make<double>(out.rows, out.columns);
    add_chunks<Real>(session_.stream(), parts, sums);
    session_.fetch(sums.values, out);
    Fetched<double> found = probe(session_, {parts.slice(s, 1)});
    session_.then([=] { check_chunk_sums(*found, out.slice(s, 1)); });
    return found;
  }

  Session& session_;
  const GroupedRows& rows_;
  size_t longest_level_;
  std::vector<size_t> chunks_;
  Array<double> cells_;
  Array<std::int32_t> slots_;
  Array<size_t> starts_, device_chunks_;
};

}  // namespace

std::unique_ptr<GroupedLikelihood> make_grouped_likelihood(Session& session, const GroupedRows& rows) {
  return std::make_unique<CudaGroupedLikelihood>(session, rows);
}

}  // namespace logis::kernels::cuda
