#include "host/inference/weights.hpp"

#include <algorithm>
#include <cmath>

#include "host/base/quantiles.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using host::Fault;

/// Evenly spread quantiles of a Pareto tail, out of order.
std::vector<double> pareto_log_weights(double k, size_t count = 2000) {
  std::vector<double> values;
  for (size_t s = 1; s <= count; ++s)
    values.push_back(-k * std::log(std::fmod(static_cast<double>(s) * 0.6180339887498949, 1)));
  return values;
}

host::HostWeights smooth(const std::vector<double>& log_weights) {
  return host::smooth_weights(log_weights, log_weights.size());
}

// From R's loo 2.5.1: psis(-k * log((1:2000 * 0.6180339887498949) %% 1), r_eff = 1).
TEST(Weights, MatchRsLoo) {
  struct Reference {
    double k, pareto_k, largest_weight, ess;
  };
  for (const Reference& r : {Reference{0.2, 0.221963188425, 0.00205432866066, 1877.8360517},
                             Reference{0.6, 0.579944527833, 0.0274501006855, 461.137393913},
                             Reference{0.9, 0.848536277297, 0.119917820955, 49.1130388259}}) {
    const host::HostWeights weights = smooth(pareto_log_weights(r.k));
    EXPECT_NEAR(weights.pareto_k, r.pareto_k, 1e-9);
    EXPECT_NEAR(weights.normalised.maxCoeff(), r.largest_weight, 1e-11);
    EXPECT_NEAR(weights.ess, r.ess, 1e-6);
    EXPECT_EQ(weights.fault(10).has_value(), r.k > 0.7);
  }
}

TEST(Weights, AShiftOfAMillionChangesOnlyTheEvidence) {
  std::vector<double> log_weights = pareto_log_weights(0.4);
  const host::HostWeights plain = smooth(log_weights);
  for (double& value : log_weights) value -= 1e6;
  const host::HostWeights shifted = smooth(log_weights);
  EXPECT_TRUE(all_near(host::span_of(shifted.normalised), host::span_of(plain.normalised), 0, 1e-7));
  EXPECT_NEAR(shifted.log_mean, plain.log_mean - 1e6, 1e-7);
  EXPECT_NEAR(shifted.pareto_k, plain.pareto_k, 1e-6);
}

TEST(Weights, OneThatDominatesOrIsNotANumberIsUnreliableWithItsCause) {
  for (const auto& [value, cause] :
       {std::pair{900.0, Fault::one_draw}, {NAN, Fault::nan_weights}, {HUGE_VAL, Fault::nan_weights}}) {
    std::vector<double> log_weights = pareto_log_weights(0.1);
    log_weights[77] = value;
    const host::HostWeights weights = smooth(log_weights);
    EXPECT_THAT(weights.fault(1), testing::Optional(testing::Field(&Fault::kind, cause)));
    EXPECT_NEAR(weights.normalised.sum(), 1, 1e-12);
  }
  EXPECT_TRUE(smooth(std::vector<double>(100, -HUGE_VAL)).fault(1));
}

TEST(Weights, ThoseOfAnExactProposalAreReliable) {
  for (const double noise : {0.0, 1e-15, 1e-6}) {
    std::vector<double> log_weights = pareto_log_weights(1);
    for (double& value : log_weights) value = noise * value - 3;
    const host::HostWeights weights = smooth(log_weights);
    EXPECT_FALSE(weights.fault(1999));
    EXPECT_NEAR(weights.log_mean, -3, 1e-5);
  }
}

TEST(Quantiles, FrequenciesActLikeRepeatedValues) {
  const std::vector<double> levels{0, 0.01, 0.3, 0.5, 0.99, 1};
  // As 1, 2, 2, 2, 5, 1e12, with R's interpolation.
  EXPECT_TRUE(all_near(
      host::frequency_quantiles(std::vector<double>{5, 2, 1e12, -7, 1.0}, std::vector<double>{1, 3, 1, 0, 1.0}, levels),
      std::vector<double>{1, 1.05, 2, 2, 0.95e12 + 0.25, 1e12}, 0, 1e-12));
}

TEST(Quantiles, WildValuesAndTiesLeaveThemExact) {
  std::vector<double> values(10'000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * 7919 % values.size());
  for (double& value : values) value = value < 2000 ? 0 : value >= 9990 ? std::pow(1e10, value - 9989) : value;
  EXPECT_THAT(host::values_at_weights(values, std::vector<double>(values.size(), 1),
                                      std::vector{0.0, 1999.5, 2000.5, 5000.5, 9989.5, 9990.5, 1e5}),
              testing::ElementsAre(0, 0, 2000, 5000, 9989, 1e10, std::ranges::max(values)));
}

TEST(Algebra, TheBlockedFactorInvertsThePrecision) {
  for (const host::Index size : {1, 64, 65, 301}) {
    const host::Matrix root = host::Matrix::Random(size + 3, size);
    const host::Matrix precision = host::product(root.transpose(), root, 2);
    const host::Matrix factor = host::covariance_factor(precision, 2).value_or(host::Matrix::Zero(size, size));
    EXPECT_TRUE(factor.isUpperTriangular());
    EXPECT_TRUE(host::product(factor.transpose(), host::product(precision, factor, 1), 1).isIdentity(1e-8));
  }
}

}  // namespace
}  // namespace logis::test
