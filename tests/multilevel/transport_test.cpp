#include <random>

#include "host/multilevel/multilevel_density.hpp"
#include "kernels/cpu/backend.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

/// An intercept and three slopes. Each grouping has an intercept, and then slopes of the first columns.
struct MultilevelCase {
  MultilevelCase(const std::vector<std::pair<size_t, size_t>>& levels_and_effects, bool learns_scale)
      : encoding(host::Encoding::of_numbers({"a", "b", "c"}, true)) {
    constexpr size_t kRows = 900;
    for (const auto& [levels, effects] : levels_and_effects) {
      encoding.groupings.push_back(
          {{"g"},
           {{true, true, {encoding.terms.begin(), encoding.terms.begin() + host::to_index(effects) - 1}}},
           std::vector<std::string>(levels)});
    }
    std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): a test must repeat
    std::normal_distribution<double> normal;
    design.width = encoding.design_names().size();
    for (size_t r = 0; r < kRows; ++r) {
      const std::array x{1.0, normal(random), normal(random), normal(random)};
      design.features.insert(design.features.end(), x.begin(), x.end());
      for (const auto& [levels, effects] : levels_and_effects)
        design.features.insert(design.features.end(), x.begin(), x.begin() + effects);
      for (const auto& [levels, effects] : levels_and_effects)
        design.features.push_back(static_cast<double>(r % levels));
      design.features.resize((r + 1) * design.width);
      design.observations.push_back({x[1] + normal(random) > static_cast<double>(r % 7) / 3 ? 1.0 : 0.0, 1, 1, 0});
    }
    scales = host::learnt_scales(encoding, {learns_scale});
  }

  host::Encoding encoding;
  kernels::FetchedRows design;
  std::vector<host::LearntScale> scales;
};

void expect_gradients_to_match_differences(const MultilevelCase& data, bool is_stretched) {
  constexpr float kDifference = 1.F / 1024;
  const FitOptions options{.compute = {.precision = Precision::float64}};
  host::Arrangement model(data.design, data.encoding, data.scales, host::Prior::unit(4), {true, false, false, false},
                          1);
  host::Problem problem(model.parameters() + model.hyperparameters, options, 1);
  const host::ConditionalGaussian at = host::propagate_expectations(model, problem);
  host::AuditedLikelihood likelihood(model, problem.backend(), problem);
  host::MultilevelDensity target(problem, model, at, likelihood, is_stretched);
  if (model.integrated() == nullptr) target.adjust();

  // The first draw stays where it is. The others step either way along every scale, and along some other coordinates.
  const size_t size = host::to_size(problem.size());
  std::vector<size_t> coordinates;
  for (size_t j = 0; j < size; j += j + 1 >= host::to_size(model.parameters()) || j < 5
                                        ? 1
                                        : std::min<size_t>(size / 9 + 1, host::to_size(model.parameters()) - j))
    coordinates.push_back(j);
  const kernels::Draws draws =
      problem.draws().take(problem.normals({5}, 1), std::vector<size_t>(2 * coordinates.size() + 1));
  for (size_t k = 0; k < coordinates.size(); ++k) {
    draws(2 * k + 1, coordinates[k]) += kDifference;
    draws(2 * k + 2, coordinates[k]) -= kDifference;
  }
  const kernels::Values values = target.log_density(draws, 1);
  const kernels::Draws& gradients = target.gradients(draws);
  for (size_t k = 0; k < coordinates.size(); ++k) {
    const double expected = (values(2 * k + 1) - values(2 * k + 2)) / (2 * kDifference);
    EXPECT_NEAR(gradients(0, coordinates[k]), expected, 0.03 + 0.01 * std::fabs(expected))
        << coordinates[k] << " of " << size;
  }
}

TEST(ScaledTransport, PullsBackGradientsThroughCorrelatedAndCrossedEffects) {
  expect_gradients_to_match_differences(MultilevelCase({{7, 3}, {11, 1}}, true), false);
}

TEST(ScaledTransport, PullsBackGradientsBesideAnIntegratedGroupingAndALargeBlock) {
  expect_gradients_to_match_differences(MultilevelCase({{270, 1}, {223, 2}}, false), false);
}

TEST(ScaledTransport, PullsBackGradientsThroughStretchedSlopes) {
  expect_gradients_to_match_differences(MultilevelCase({{7, 1}}, true), true);
}

TEST(QuantileMap, TakesNormalQuantilesToThoseOfASkewedDensity) {
  const host::QuantileMap map([](double t) { return t - std::exp(t); }, 1, 0.5);  // the log of an exponential
  for (const double x : {-3.0, -1.0, 0.3, 2.0}) {
    EXPECT_NEAR(map(x).value, std::log(-std::log(std::erfc(x / std::sqrt(2)) / 2)), 0.05);
    EXPECT_NEAR(map(x).slope, (map(x + 1e-6).value - map(x).value) / 1e-6, 1e-4);
  }
}

}  // namespace
}  // namespace logis::test
