// The time to score one row from C++ on the CPU, with 25 coefficients and the default draws.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "logis/logis.hpp"

int main() {  // NOLINT(bugprone-exception-escape): ending with the message is all that it could do
  constexpr size_t kRows = 1000;
  constexpr size_t kColumns = 24;
  constexpr double kTargetMicroseconds = 30;
  std::mt19937_64 engine(1);
  std::normal_distribution<double> normal;
  std::vector<double> x(kRows * kColumns);
  std::vector<double> y(kRows);
  std::ranges::generate(x, [&] { return normal(engine); });
  for (size_t r = 0; r < kRows; ++r) y[r] = x[r * kColumns] + 1.6 * normal(engine) > 0 ? 1 : 0;
  const logis::Model model = logis::fit({logis::MatrixView::row_major(x.data(), kRows, kColumns), y});
  const logis::Predictor predictor(model, {"cpu"});

  std::vector<double> microseconds;
  for (size_t call = 0; call < 20 * kRows; ++call) {
    double p = 0;
    double sd = 0;
    const auto start = std::chrono::steady_clock::now();
    predictor.predict({logis::MatrixView::row_major(&x[call % kRows * kColumns], 1, kColumns)}, {&p, &sd});
    microseconds.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(microseconds);
  const double median = microseconds[microseconds.size() / 2];
  fmt::print("one row, {} draws: median {:.1f} us (target {}), 99th percentile {:.1f} us\n", model.summary().draws,
             median, kTargetMicroseconds, microseconds[microseconds.size() * 99 / 100]);
  return median < kTargetMicroseconds ? 0 : 1;
}
