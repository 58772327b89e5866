#pragma once

#include "kernels/draws.hpp"

namespace logis::kernels::cpu {

/// Its arrays are host memory, so it takes the host's own as well. It has no state.
class HostDraws final : public DrawEngine {
 public:
  explicit HostDraws(int threads = 1) : threads_(threads) {}

  void normals(const RandomKey& key, Cells<float> out) override;
  void run(const steps::Step& step) override;
  std::vector<Tally> tally(Cells<const double> values) override;
  std::vector<CoMoments> co_moments(AnyCells a, AnyCells b) override;
  std::vector<Ranked> largest(Cells<const double> values, size_t count) override;
  void put(std::span<const Ranked> entries, Cells<double> values) override;
  std::vector<size_t> resample(Cells<const double> weights, double uniform) override;

 private:
  bool is_on_host() const override { return true; }
  std::shared_ptr<void> allocate(size_t bytes) override;
  std::shared_ptr<void> copy_from_host(std::span<const std::byte> bytes) override;
  void copy_to_host(AnyCells from, AnyCells to) override;
  void copy_rows(AnyCells from, std::span<const size_t> rows, AnyCells to) override;

  int threads_;
};

/// Runs a step that has been given its product, on this thread.
void run_with_product(const steps::Step& step);

/// Systematic resampling: `count` ascending indices, each taken in proportion to its weight. Weights sum to one.
std::vector<size_t> resample(std::span<const double> weights, size_t count, double uniform);

}  // namespace logis::kernels::cpu
