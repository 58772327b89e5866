#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/inference/weights.hpp"
#include "tests/support/backends.hpp"

namespace logis::test {
namespace {

using kernels::Arithmetic;

kernels::DrawSet draw_set(const KernelCase& data, size_t sides, Arithmetic arithmetic) {
  kernels::DrawSet set{data.frame, data.draw_count, sides * data.draw_count, 0, data.draws, {}, arithmetic};
  for (size_t s = 0; s < set.count; ++s) set.weights.push_back(1 + 0.7 * std::sin(static_cast<double>(s * s)));
  const double total = std::accumulate(set.weights.begin(), set.weights.end(), 0.0);
  for (double& weight : set.weights) weight /= total;
  for (size_t s = 0; s < set.stored; ++s) {
    double squares = 0;
    for (size_t j = 0; j < data.width; ++j) squares += std::pow(data.draws[j * set.stored + s], 2);
    set.radius = std::max(set.radius, std::sqrt(squares));
  }
  return set;
}

std::vector<long double> logits(const KernelCase& data, size_t row, const kernels::DrawSet& set) {
  std::vector<long double> values = data.changes(row);
  for (size_t s = set.stored; s < set.count; ++s) values.push_back(-values[s - set.stored]);
  for (long double& value : values) value += data.logit(row);
  return values;
}

class RowMaps : public OnBackend {
 protected:
  void expect_moments(const KernelCase& data, size_t sides, Arithmetic arithmetic, double error_in_t) {
    const kernels::DrawSet set = draw_set(data, sides, arithmetic);
    std::vector<double> mean(data.row_count, NAN);
    std::vector<double> sd(data.row_count, NAN);
    backend->scorer(set)->score(data.rows(), {mean.data(), sd.data()});
    for (size_t r = 0; r < data.row_count; ++r) {
      const long double sign = data.logit(r) > 0 ? -1 : 1;
      const std::vector<long double> values = logits(data, r, set);
      // A relative error in t is a relative error in the probability, times t.
      long double relative = error_in_t;
      for (const long double value : values)
        relative = std::max(relative, error_in_t * std::fabs(value - data.logit(r)));
      long double first = 0;
      long double second = 0;
      for (size_t s = 0; s < set.count; ++s) first += set.weights[s] * sigmoid(sign * values[s]);
      for (size_t s = 0; s < set.count; ++s) second += set.weights[s] * std::pow(sigmoid(sign * values[s]) - first, 2);
      ASSERT_NEAR(mean[r], sign > 0 ? first : 1 - first, relative * first + (sign > 0 ? 0 : 2e-16)) << "row " << r;
      // One draw has no spread, and what is left of it is the square root of rounding.
      ASSERT_NEAR(sd[r], std::sqrt(second),
                  set.count < 8 ? std::sqrt(relative) * first : 3 * relative * std::sqrt(second))
          << "row " << r;
    }
  }
};

TEST_P(RowMaps, MeansAndSdsMatchTheOracleAtTileEdges) {
  for (const auto& [rows, width, draws] : edge_sizes()) {
    for (const size_t sides : {1, 2}) {
      SCOPED_TRACE(testing::Message() << rows << " x " << width << " x " << draws << " x " << sides);
      const KernelCase data(rows, width, draws, sides == 1 ? 0.05 : 0.7);
      expect_moments(data, sides, Arithmetic::mixed, 1e-3);
      expect_moments(data, sides, Arithmetic::float32, 1e-4);
      expect_moments(data, sides, Arithmetic::float64, 1e-11);
    }
  }
}

TEST_P(RowMaps, TinyProbabilitiesKeepTheirRelativeAccuracy) {
  for (const double spread : {0.01, 0.1, 3.0}) {
    KernelCase data(8, 5, 300, spread);
    const std::array offsets{-20.0, -35.0, -45.0, -60.0, 20.0, 45.0, 60.0, -0.1};
    for (size_t r = 0; r < offsets.size(); ++r) data.observations[r].offset = offsets[r];
    expect_moments(data, 2, Arithmetic::mixed, 1e-3);
    expect_moments(data, 1, Arithmetic::float32, 1e-4);
  }
}

TEST_P(RowMaps, ProbabilitiesSaturateUnderHugeChanges) {
  KernelCase data(8, 2, 300, 40);
  const std::array offsets{0.0, -10.0, -24.0, -28.0, -44.0, 24.0, 28.0, 44.0};
  for (size_t r = 0; r < offsets.size(); ++r) data.observations[r].offset = offsets[r];
  expect_moments(data, 2, Arithmetic::float32, 1e-6);
}

TEST_P(RowMaps, IntervalsAndTailsAreWeightedQuantiles) {
  for (const size_t sides : {1, 2}) {
    KernelCase data(70, 3, 333, 1);
    for (size_t s = 0; s < 333; ++s) data.draws[s] = std::exp(data.draws[s]);  // skewed, to defeat any guess
    const kernels::DrawSet set = draw_set(data, sides, Arithmetic::float32);
    std::array<std::vector<double>, 5> out;
    out.fill(std::vector<double>(70, NAN));
    backend->scorer(set)->score(data.rows(),
                                {out[0].data(), out[1].data(), out[2].data(), out[3].data(), out[4].data(), 0.1, -0.5});
    for (size_t r = 0; r < data.row_count; ++r) {
      const std::vector<long double> values = logits(data, r, set);
      const auto weight_under = [&](long double limit) {
        double sum = 0;
        for (size_t s = 0; s < set.count; ++s) sum += values[s] < limit ? set.weights[s] : 0;
        return sum;
      };
      for (const auto& [bound, share] : {std::pair{out[2][r], 0.1}, {out[3][r], 0.9}}) {
        EXPECT_LE(weight_under(std::log(bound / (1 - bound)) - 2e-4), share + 1e-6);
        EXPECT_GE(weight_under(std::log(bound / (1 - bound)) + 2e-4), share - 1e-6);
      }
      EXPECT_NEAR(out[4][r], weight_under(-0.5), 1e-5);
    }
  }
}

TEST_P(RowMaps, ARowThatIsNotFiniteSpoilsOnlyItself) {
  KernelCase data(20, 5, 70);
  data.x[5] = NAN;
  data.x[17] = HUGE_VAL;
  data.observations[7].offset = NAN;
  std::fill_n(&data.x[45], 5, 0);
  std::array<std::vector<double>, 5> out;
  out.fill(std::vector<double>(20));
  backend->scorer(draw_set(data, 2, Arithmetic::mixed))
      ->score(data.rows(), {out[0].data(), out[1].data(), out[2].data(), out[3].data(), out[4].data()});
  for (const std::vector<double>& column : out) {
    for (size_t r = 0; r < 20; ++r) EXPECT_EQ(std::isnan(column[r]), r == 1 || r == 3 || r == 7) << r;
  }
  EXPECT_EQ(out[1][9], 0);
}

TEST_P(RowMaps, TotalsSumEachDrawOverAGroupsRows) {
  const KernelCase data(5000, 4, 67);
  const kernels::DrawSet set = draw_set(data, 2, Arithmetic::float32);
  std::vector<double> expected(3 * set.count, 1);
  std::vector<double> found = expected;
  std::vector<std::int32_t> groups;
  for (size_t r = 0; r < data.row_count; ++r) {
    groups.push_back(static_cast<std::int32_t>(r * r / 7 % 4) - 1);
    const std::vector<long double> values = logits(data, r, set);
    for (size_t s = 0; s < set.count && groups[r] >= 0; ++s) {
      expected[static_cast<size_t>(groups[r]) * set.count + s] +=
          static_cast<double>(data.observations[r].weight * sigmoid(values[s]));
    }
  }
  const std::array totals{found.data(), &found[set.count], &found[2 * set.count]};
  backend->scorer(set)->add_totals(data.rows(), groups.data(), totals.data());
  EXPECT_TRUE(all_near(found, expected, 0, 1e-6));
}

TEST_P(RowMaps, LeavingARowOutSmoothsItsRatiosTimesTheWeights) {
  const KernelCase data(270, 4, 301, 1.5);
  const kernels::DrawSet set = draw_set(data, 2, Arithmetic::float64);
  std::vector<kernels::LeftOut> found(data.row_count);
  backend->scorer(set)->leave_one_out(data.rows(), found.data());
  for (size_t r = 0; r < data.row_count; ++r) {
    const kernels::Observation& row = data.observations[r];
    const double ways = row.trials == 3 && row.successes != 0 && row.successes != 3 ? 3 : 1;
    std::vector<double> likelihoods;
    std::vector<double> ratios;
    for (const long double logit : logits(data, r, set)) {
      likelihoods.push_back(
          ways * static_cast<double>(std::exp(log_likelihood(logit, row.successes, row.trials - row.successes))));
      ratios.push_back(set.weights[ratios.size()] / std::pow(likelihoods.back(), std::min(row.weight, 1.0)));
    }
    const double k = host::smooth_tail(ratios);
    const auto mean = [&](const std::vector<double>& weights) {
      return std::inner_product(weights.begin(), weights.end(), likelihoods.begin(), 0.0) /
             std::accumulate(weights.begin(), weights.end(), 0.0);
    };
    EXPECT_NEAR(found[r].pareto_k, k, 1e-8);
    EXPECT_NEAR(found[r].elpd, std::log(mean(ratios)), 1e-8);
    EXPECT_NEAR(found[r].log_predictive_density, std::log(mean(set.weights)), 1e-8);
  }
}

LOGIS_ON_EVERY_BACKEND(RowMaps);

}  // namespace
}  // namespace logis::test
