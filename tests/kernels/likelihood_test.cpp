#include <algorithm>
#include <cmath>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/draws.hpp"
#include "kernels/site.hpp"
#include "tests/support/backends.hpp"

namespace logis::test {
namespace {

using kernels::Arithmetic;

class RowSums : public OnBackend {
 protected:
  /// Errors grow with the quadratic term, so they are allowed as a `share` of its largest value, or of one.
  void expect_remainders(const KernelCase& data, Arithmetic arithmetic, double share) {
    std::vector<double> expected(2 * data.draw_count);
    std::vector<double> quadratic(2 * data.draw_count, 1);
    for (size_t r = 0; r < data.row_count; ++r) {
      const long double z = data.logit(r);
      const long double trials = data.observations[r].total_trials();
      const std::vector<long double> changes = data.changes(r);
      for (size_t s = 0; s < expected.size(); ++s) {
        const long double t = s < changes.size() ? changes[s] : -changes[s - changes.size()];
        quadratic[s] += static_cast<double>(trials * sigmoid(z) * sigmoid(-z) * t * t / 2);
        expected[s] += static_cast<double>(log_likelihood(z, 0, trials) - log_likelihood(z + t, 0, trials) -
                                           trials * sigmoid(z) * t * (1 + sigmoid(-z) * t / 2));
      }
    }
    const auto likelihood = backend->likelihood(data.rows());
    likelihood->set_frame(data.frame);
    const auto remainders = [&] {
      const kernels::Values out = engine().make<double>(data.draw_count, 2);
      likelihood->remainders(engine().upload<float>(data.draws, data.draw_count), arithmetic, out);
      return engine().download(out);
    };
    const std::vector<double> first = remainders();
    const std::vector<double> again = remainders();
    EXPECT_TRUE(all_near(first, expected, share * std::ranges::max(quadratic), share));
    EXPECT_EQ(first, again);
  }

  template <class Site>
  static kernels::Quadratic sum_sites(const KernelCase& data, const Site& site_of) {
    kernels::Quadratic sum{0, std::vector<double>(data.width), std::vector<double>(data.width * data.width)};
    for (size_t r = 0; r < data.row_count; ++r) {
      const kernels::Site site = site_of(r);
      const double* x = &data.x[r * data.width];
      for (size_t i = 0; i < data.width; ++i) {
        sum.gradient[i] += site.slope * x[i];
        for (size_t j = 0; j < data.width; ++j) sum.curvature[i * data.width + j] += site.curvature * x[i] * x[j];
      }
    }
    return sum;
  }
};

TEST_P(RowSums, SparseRowsGiveWhatDenseOnesDo) {
  KernelCase data(2003, 45, 70);
  for (size_t cell = 0; cell < data.x.size(); ++cell) {
    const size_t column = cell % data.width;
    if (column > 1 && data.x[cell] < 1.6) data.x[cell] = column % 2 == 0 ? 0 : -0.3;
  }
  const auto dense = kernels::cpu::make_likelihood(data.rows(), 1, 0);
  const auto likelihood = backend->likelihood(data.rows());
  if (GetParam().starts_with("cpu_") && GetParam() != "cpu_uncached") {
    EXPECT_EQ(likelihood->supported(Arithmetic::mixed), Arithmetic::float32);
  }
  for (const auto& [found, expected] :
       {std::pair{likelihood->expand(data.frame.centre), dense->expand(data.frame.centre)},
        {likelihood->match_moments(data.frame), dense->match_moments(data.frame)}}) {
    EXPECT_NEAR(found.value, expected.value, 1e-9);
    EXPECT_TRUE(all_near(found.gradient, expected.gradient, 1e-8));
    EXPECT_TRUE(all_near(found.curvature, expected.curvature, 1e-8));
  }
  EXPECT_TRUE(
      all_near(dense->expand_to_slope(data.frame.centre).gradient, dense->expand(data.frame.centre).gradient, 1e-9));
  expect_remainders(data, Arithmetic::float32, 1e-4);
}

TEST_P(RowSums, ExpansionAndDirectValuesMatchTheOracle) {
  for (const auto& [rows, width, draws] : edge_sizes()) {
    SCOPED_TRACE(testing::Message() << rows << " x " << width);
    const KernelCase data(rows, width, draws);
    long double value = 0;
    long double value_at_zero = 0;
    const kernels::Quadratic expected = sum_sites(data, [&](size_t r) {
      const kernels::Observation& row = data.observations[r];
      const long double z = data.logit(r);
      value += log_likelihood(z, row.total_successes(), row.total_failures());
      value_at_zero += log_likelihood(row.offset, row.total_successes(), row.total_failures());
      return kernels::Site{static_cast<double>(row.total_successes() - row.total_trials() * sigmoid(z)),
                           static_cast<double>(row.total_trials() * sigmoid(z) * sigmoid(-z))};
    });
    const auto likelihood = backend->likelihood(data.rows());
    const kernels::Quadratic found = likelihood->expand(data.frame.centre);
    EXPECT_NEAR(found.value, value, 1e-10);
    EXPECT_TRUE(all_near(found.gradient, expected.gradient, 1e-10));
    EXPECT_TRUE(all_near(found.curvature, expected.curvature, 1e-10));
    std::vector<double> points = data.frame.centre;
    points.resize(2 * data.width);
    EXPECT_TRUE(all_near(likelihood->evaluate(points),
                         std::vector{static_cast<double>(value), static_cast<double>(value_at_zero)}, 1e-10));
  }
}

TEST_P(RowSums, RemaindersMatchTheOracleAtTileEdges) {
  for (const auto& [rows, width, draws] : edge_sizes()) {
    SCOPED_TRACE(testing::Message() << rows << " x " << width << " x " << draws);
    const KernelCase data(rows, width, draws);
    expect_remainders(data, Arithmetic::mixed, 2e-4);
    expect_remainders(data, Arithmetic::float32, 1e-4);
    expect_remainders(data, Arithmetic::float64, 1e-12);
  }
}

TEST_P(RowSums, RowsAndDrawsAlongTheAxesDoNotOverflowSixteenBits) {
  constexpr size_t kWidth = 40;
  KernelCase data(kWidth, kWidth, 2 * kWidth);
  std::ranges::fill(data.x, 0);
  std::ranges::fill(data.draws, 0);
  std::ranges::fill(data.frame.factor, 0);
  for (size_t j = 0; j < kWidth; ++j) {
    data.x[j * kWidth + j] = j % 3 == 0 ? -1 : 1;
    data.frame.factor[j * kWidth + j] = 1;
    for (size_t s = 0; s < data.draw_count; ++s) data.draws[j * data.draw_count + s] = 0.02F;
    data.draws[j * data.draw_count + j] = 1;
    data.draws[j * data.draw_count + kWidth + j] = -1;
  }
  expect_remainders(data, Arithmetic::mixed, 2e-4);
}

TEST_P(RowSums, RemaindersKeepTheirRelativeAccuracyOverManyRows) {
  const KernelCase data(120'000, 3, 3, 0.02);
  expect_remainders(data, Arithmetic::mixed, 2e-6);
  expect_remainders(data, Arithmetic::float32, 1e-7);
}

TEST_P(RowSums, MiddlingChangesKeepTheirAccuracyAtAnyProbability) {
  for (const double offset : {0.0, 6.0, -11.0, -15.0}) {
    KernelCase data(30'000, 2, 4, 0.9);
    for (kernels::Observation& row : data.observations) row = {0, 1, 1, offset};
    expect_remainders(data, Arithmetic::float32, 2e-5);
  }
}

TEST_P(RowSums, ALongRunOfLargeChangesDoesNotOverflow) {
  KernelCase data(200, 1, 2);
  std::ranges::fill(data.x, 1);
  for (kernels::Observation& row : data.observations) row = {0, 1, 1, 0};
  data.frame = {{0}, {1}};
  for (const float change : {4.99F, 5.01F}) {
    data.draws = {change, -change};
    expect_remainders(data, Arithmetic::float32, 1e-5);
  }
}

TEST_P(RowSums, HugeLogitsAndChangesStayFiniteAndExact) {
  KernelCase data(60, 4, 70, 1);
  for (size_t i = 0; i < 24; ++i) data.x[i] *= i < 12 ? 1e4 : 300;
  for (size_t j = 0; j < 4; ++j) data.x[j] = data.frame.centre[j] * 4e3;
  expect_remainders(data, Arithmetic::float32, 1e-4);
  expect_remainders(data, Arithmetic::float64, 1e-12);
}

TEST_P(RowSums, RareEventsInMillionsOfTrialsKeepTheirAccuracy) {
  KernelCase data(20, 2, 9, 0.8);
  for (kernels::Observation& row : data.observations) row = {1, 1e7, 1, -17};
  expect_remainders(data, Arithmetic::float32, 1e-4);
}

TEST_P(RowSums, GradientsMatchTheOracle) {
  for (const auto& [rows, width, draws] : edge_sizes()) {
    SCOPED_TRACE(testing::Message() << rows << " x " << width << " x " << draws);
    const KernelCase data(rows, width, draws, 1);
    std::vector<double> expected(data.draws.size());
    for (size_t r = 0; r < rows; ++r) {
      const long double z = data.logit(r);
      std::vector<long double> falls = data.changes(r);
      for (long double& t : falls) t = data.observations[r].total_trials() * (sigmoid(z + t) - sigmoid(z));
      for (size_t j = 0; j < width; ++j) {
        const long double w = data.whitened(r, j);
        for (size_t s = 0; s < draws; ++s) expected[j * draws + s] += static_cast<double>(falls[s] * w);
      }
    }
    const auto likelihood = backend->likelihood(data.rows());
    likelihood->set_frame(data.frame);
    const kernels::Draws out = engine().make<float>(draws, width);
    likelihood->gradient_changes(engine().upload<float>(data.draws, draws), out);
    const std::vector<float> found = engine().download(out);
    EXPECT_TRUE(all_near(std::vector<double>(found.begin(), found.end()), expected, 5e-5, 1e-5));
  }
}

TEST_P(RowSums, MomentMatchingSumsEachRowsSite) {
  const KernelCase data(300, 9, 1, 1.2);
  const kernels::Quadratic expected = sum_sites(data, [&](size_t r) {
    long double variance = 0;
    for (size_t j = 0; j < data.width; ++j) variance += std::pow(data.whitened(r, j), 2);
    return kernels::row_site(data.observations[r], static_cast<double>(data.logit(r)), static_cast<double>(variance));
  });
  const kernels::Quadratic found = backend->likelihood(data.rows())->match_moments(data.frame);
  EXPECT_TRUE(all_near(found.gradient, expected.gradient, 1e-9));
  EXPECT_TRUE(all_near(found.curvature, expected.curvature, 1e-9));
}

TEST_P(RowSums, NormalsDependOnlyOnSeedStreamAndIndex) {
  constexpr size_t kDraws = 20'001;
  constexpr size_t kWidth = 7;
  const kernels::RandomKey key{0x123456789abcdef0, 5, (std::uint64_t{1} << 32U) - 9};
  const auto normals = [](kernels::DrawEngine& maker, const kernels::RandomKey& from, size_t draws, size_t width) {
    const kernels::Draws out = maker.make<float>(draws, width);
    maker.normals(from, out);
    return maker.download(out);
  };
  kernels::cpu::HostDraws host;
  const std::vector<float> all = normals(engine(), key, kDraws, kWidth);
  const std::vector<float> part = normals(engine(), key + 100, 3, 2);
  const std::vector<float> on_cpu = normals(host, key, kDraws, kWidth);
  EXPECT_THAT(part, testing::ElementsAre(all[100], all[101], all[102], all[kDraws + 100], all[kDraws + 101],
                                         all[kDraws + 102]));
  const std::vector<double> values(all.begin(), all.end());
  EXPECT_TRUE(all_near(values, std::vector<double>(on_cpu.begin(), on_cpu.end()), 1e-5));

  std::vector<double> moments(4);
  for (size_t i = 0; i < values.size(); ++i) {
    const std::array terms{values[i], values[i] * values[i] - 1, (std::pow(values[i], 4) - 3) / 8,
                           values[i] * values[(i + kDraws) % values.size()]};
    for (size_t k = 0; k < 4; ++k) moments[k] += terms[k] / static_cast<double>(values.size());
  }
  EXPECT_TRUE(all_near(moments, std::vector<double>(4), 0.015));
}

LOGIS_ON_EVERY_BACKEND(RowSums);

TEST(Site, TheSmoothedSigmoidMatchesQuadrature) {
  for (const double variance : {1e-6, 0.5, 0.99, 1.01, 9.0, 400.0}) {
    for (const double mean : {-30.0, -4.0, 0.0, 1.5, 6.0}) {
      std::array<long double, 3> moment{};
      for (int i = -20000; i <= 20000; ++i) {
        const long double x = i * 1e-3L;
        const long double mass = std::exp(-x * x / 2) * sigmoid(mean + std::sqrt(variance) * x);
        for (int k = 0; k < 3; ++k) moment[k] += mass * std::pow(x, k);
      }
      const long double shift = moment[1] / moment[0];
      const kernels::Site site = kernels::smoothed_log_sigmoid(mean, variance);
      EXPECT_NEAR(site.slope, shift / std::sqrt(variance), 2e-3) << mean << " " << variance;
      EXPECT_NEAR(site.curvature, (1 + shift * shift - moment[2] / moment[0]) / variance, 2e-3)
          << mean << " " << variance;
    }
  }
}

}  // namespace
}  // namespace logis::test
