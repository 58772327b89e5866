// Every way that the kernels can run, and a naive oracle in long double to hold them to.
#pragma once

#include "kernels/backend.hpp"
#include "tests/support/support.hpp"

namespace logis::test {

/// Runs a test on each of the CPU's instruction sets and each of the GPU's routes.
class OnBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  kernels::DrawEngine& engine() const { return backend->draws(); }

  std::unique_ptr<kernels::Backend> backend;
};

std::vector<std::string> backend_names();

#define LOGIS_ON_EVERY_BACKEND(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(backend_names()), [](const auto& test) { return test.param; })

/// Random rows with trials, weights and offsets, a frame, and draws in it.
struct KernelCase {
  /// `spread` is about the sd of t.
  KernelCase(size_t rows, size_t width, size_t draws, double spread = 0.3);

  kernels::Rows rows() const;

  long double logit(size_t row) const;                 ///< At the centre.
  long double whitened(size_t row, size_t j) const;    ///< (factor' x)_j
  std::vector<long double> changes(size_t row) const;  ///< t for each draw

  size_t row_count, width, draw_count;
  std::vector<double> x;  ///< Row-major.
  std::vector<kernels::Observation> observations;
  kernels::Frame frame;
  std::vector<float> draws;
};

long double sigmoid(long double logit);
long double log_likelihood(long double logit, long double successes, long double failures);

/// Sizes of one, and either side of each tile's size, in each of rows, width and draws.
std::vector<std::array<size_t, 3>> edge_sizes();

}  // namespace logis::test
