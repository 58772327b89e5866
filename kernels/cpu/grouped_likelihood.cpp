// A task takes a few draws through a chunk of levels. Its draws' parameters stay in its cache.
#include <numeric>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/parallel.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kLeastRowsInChunk = 4096;
constexpr size_t kMostChunks = 16;
constexpr size_t kLevelsDrawnAtOnce = 64;

/// A job for the draws from `first`, with its arrays.
template <class Real>
struct LevelTask {
  LevelTask(const GroupedRows& rows, size_t longest_level, const Quadrature& rule, Cells<const double> points,
            size_t first)
      : lanes(loops().real<Real>().level_lanes),
        draws(std::min(lanes, points.rows - first)),
        point(points.columns * lanes, 0),
        scratch(scratch_lanes(longest_level, rule) * lanes),
        value(2 * lanes),
        job(job_on<Real>(rows, rule)) {
    for (size_t j = 0; j < points.columns; ++j) std::copy_n(&points(first, j), draws, &point[j * lanes]);
    job.point = {point.data(), lanes};
    job.scratch = {scratch.data(), lanes};
    job.value = {value.data(), lanes};
  }

  void run(size_t first_level, size_t end_level) {
    job.first_level = first_level;
    job.end_level = end_level;
    loops().real<Real>().sum_levels(job);
  }

  size_t lanes, draws;
  Buffer<Real> point, scratch, value;
  LevelJob<Real> job;
};

class CpuGroupedLikelihood final : public GroupedLikelihood {
 public:
  CpuGroupedLikelihood(const GroupedRows& rows, int threads)
      : rows_(rows),
        threads_(threads),
        longest_level_(rows.longest_level()),
        chunks_(rows.chunks(std::clamp<size_t>(rows.count() / kLeastRowsInChunk, 1, kMostChunks))) {}

  void evaluate(Cells<const double> points, const Quadrature& rule, bool in_double, Cells<double> values,
                Cells<double> gradients) override {
    in_double ? sum<double>(points, rule, values, gradients) : sum<float>(points, rule, values, gradients);
  }

 private:
  template <class Real>
  void sum(Cells<const double> points, const Quadrature& rule, Cells<double> values, Cells<double> gradients) const {
    const size_t lanes = loops().real<Real>().level_lanes;
    const size_t chunks = chunks_.size() - 1;
    const size_t width = gradients.values == nullptr ? 0 : points.columns;
    std::vector<double> partial_values(points.rows * chunks);
    std::vector<Buffer<Real>> partial_gradients(divide_up(points.rows, lanes) * chunks);
    parallel_for(threads_, partial_gradients.size(), [&](size_t index) {
      const size_t first = index / chunks * lanes;
      const size_t chunk = index % chunks;
      LevelTask<Real> task(rows_, longest_level_, rule, points, first);
      if (width > 0) task.job.gradient = {(partial_gradients[index] = Buffer<Real>(width * lanes, 0)).data(), lanes};
      task.run(chunks_[chunk], chunks_[chunk + 1]);
      for (size_t s = 0; s < task.draws; ++s)
        partial_values[(first + s) * chunks + chunk] = double{task.value[s]} + task.value[lanes + s];
    });
    parallel_ranges(width == 0 ? 1 : threads_, points.rows, lanes, [&](size_t first, size_t draws) {
      for (size_t s = first; s < first + draws; ++s)
        values(s) = std::accumulate(&partial_values[s * chunks], &partial_values[s * chunks] + chunks, 0.0);
      for (size_t j = 0; j < width; ++j) {
        std::fill_n(&gradients(first, j), draws, 0.0);
        for (size_t chunk = 0; chunk < chunks; ++chunk) {
          const Real* part = &partial_gradients[first / lanes * chunks + chunk][j * lanes];
          for (size_t s = 0; s < draws; ++s) gradients(first + s, j) += part[s];
        }
      }
    });
  }

  const GroupedRows& rows_;
  int threads_;
  size_t longest_level_;
  std::vector<size_t> chunks_;
};

template <class Real>
void draw_effects_in(const GroupedRows& rows, Cells<const double> points, const Quadrature& lattice,
                     const RandomKey& key, Cells<float> out, int threads) {
  const size_t effects = rows.layout.effects;
  const size_t longest_level = rows.longest_level();
  parallel_ranges(threads, points.rows, loops().real<Real>().level_lanes, [&](size_t first, size_t draws) {
    LevelTask<Real> task(rows, longest_level, lattice, points, first);
    const size_t lanes = task.lanes;
    const size_t numbers = kLevelsDrawnAtOnce * (effects + 1);
    const Buffer<Real> uniforms(numbers * lanes, 0);
    const Buffer<Real> drawn(kLevelsDrawnAtOnce * effects * lanes);
    task.job.uniforms = {uniforms.data(), lanes};
    task.job.effects = {drawn.data(), lanes};
    task.job.spacing = lattice.spacing;
    for (size_t level = 0; level < rows.levels(); level += kLevelsDrawnAtOnce) {
      for (size_t k = 0; k < numbers; k += 4) {
        const auto block = static_cast<std::uint32_t>((level * (effects + 1) + k) / 4);
        for (size_t s = 0; s < draws; ++s) {
          const RandomBits bits = random_bits(key + (first + s), block);
          for (size_t w = 0; w < 4; ++w)
            uniforms[(k + w) * lanes + s] = (static_cast<Real>(bits.word[w] >> 9U) + Real{0.5}) * Real{0x1p-23};
        }
      }
      const size_t count = std::min(kLevelsDrawnAtOnce, rows.levels() - level);
      task.run(level, level + count);
      for (size_t j = 0; j < count * effects; ++j)
        std::copy_n(&drawn[j * lanes], draws, &out(first, level * effects + j));
    }
  });
}

}  // namespace

std::unique_ptr<GroupedLikelihood> make_grouped_likelihood(const GroupedRows& rows, int threads) {
  return std::make_unique<CpuGroupedLikelihood>(rows, threads);
}

void draw_effects(const GroupedRows& rows, Cells<const double> points, const Quadrature& lattice, bool in_double,
                  const RandomKey& key, Cells<float> out, int threads) {
  (in_double ? draw_effects_in<double> : draw_effects_in<float>)(rows, points, lattice, key, out, threads);
}

}  // namespace logis::kernels::cpu
