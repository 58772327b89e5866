#include "kernels/cpu/backend.hpp"

#include "kernels/cpu/draws.hpp"
#include "kernels/cpu/packed.hpp"
#include "kernels/cpu/sparse_rows.hpp"

namespace logis::kernels::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, size_t cache_bytes) : threads_(threads), cache_bytes_(cache_bytes), draws_(threads) {}

  std::string name() const override { return "cpu"; }

  DrawEngine& draws() override { return draws_; }

  ColumnStatistics column_statistics(const Rows& rows, std::span<const Clip> clips) override {
    constexpr size_t kRows = 96;
    const Loops& simd = loops();
    const size_t stride = padded<double>(rows.width());
    const size_t chunk = round_up(std::max<size_t>(divide_up(rows.count, 64), 2048), kRows);
    std::vector<ColumnStatistics> parts(divide_up(rows.count, chunk));
    parallel_ranges(threads_, rows.count, chunk, [&](size_t start, size_t length) {
      ColumnStatistics part{std::vector<ColumnSums>(rows.width())};
      const Buffer<double> x(kRows * stride, 0);
      double weight[kRows];
      for (size_t first = start; first < start + length; first += kRows) {
        const size_t count = std::min(kRows, start + length - first);
        for (size_t r = 0; r < count; ++r) {
          const OutcomeSums row = OutcomeSums::of(rows.outcome.at(first + r));
          part.outcome.merge(row);
          weight[r] = row.trials;
        }
        simd.real64.read_rows(rows, first, count, x.data(), stride);
        simd.add_column_sums(x.data(), stride, count, weight, clips, part.columns);
      }
      parts[start / chunk] = std::move(part);
    });
    ColumnStatistics whole{std::vector<ColumnSums>(rows.width())};
    for (const ColumnStatistics& part : parts) whole.merge(part);
    return whole;
  }

  void fetch(const Rows& rows, double* features, Observation* observations) override {
    parallel_ranges(threads_, rows.count, 512, [&](size_t first, size_t count) {
      loops().real64.read_rows(rows, first, count, features + first * rows.width(), rows.width());
      for (size_t row = first; row < first + count; ++row) observations[row] = rows.outcome.at(row);
    });
  }

  std::unique_ptr<Likelihood> likelihood(Rows rows) override {
    // Packing again costs less than a tenth of a pass, so the cache stays well within the size of the data.
    const size_t allowance = (size_t{96} << 20U) + rows.count * rows.width() * sizeof(double) / 2;
    const size_t bytes = std::min(cache_bytes_, allowance);
    std::optional<SparseRows> sparse = SparseRows::of(rows, bytes, threads_);
    std::unique_ptr<Likelihood> dense = make_likelihood(rows, threads_, sparse ? bytes / 2 : bytes);
    return sparse ? make_sparse_likelihood(std::move(*sparse), rows.outcome, std::move(dense), threads_)
                  : std::move(dense);
  }

  std::unique_ptr<GroupedLikelihood> grouped_likelihood(const GroupedRows& rows) override {
    return make_grouped_likelihood(rows, threads_);
  }

  std::unique_ptr<Scorer> scorer(const DrawSet& draws) override { return make_scorer(draws, threads_); }

 private:
  int threads_;
  size_t cache_bytes_;
  HostDraws draws_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads, size_t cache_bytes) {
  return std::make_unique<CpuBackend>(threads, cache_bytes);
}

double products_per_second() { return loops().products_per_second; }

std::string instruction_set() {
  const std::string name = loops().instruction_set;
  return name == "AVX3" ? "AVX-512" : name.starts_with("AVX3") ? "AVX-512 VNNI" : name;
}

}  // namespace logis::kernels::cpu
