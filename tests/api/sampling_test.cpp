#include <cmath>
#include <numbers>

#include "tests/support/quadrature.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

LogDensity pointwise(size_t size, const PointFunction& function) {
  return [=](std::span<const double> points) {
    std::vector<double> values(points.size() / size);
    for (size_t s = 0; s < values.size(); ++s) values[s] = function(points.subspan(s * size, size));
    return values;
  };
}

void expect_within_four_errors(const Expectation& found, double truth) {
  EXPECT_TRUE(found.reliable) << found.pareto_k;
  EXPECT_NEAR(found.mean, truth, 4 * found.se);
  EXPECT_LT(found.se, 0.05 * std::fabs(truth));
}

TEST(Sampler, RecoversKnownConstantsAndMoments) {
  // A gamma with shape 3, times a normal around it.
  const LogDensity target = pointwise(
      2, [](auto x) { return x[0] > 0 ? 2 * std::log(x[0]) - x[0] - std::pow(x[1] - x[0], 2) / 2 : -HUGE_VAL; });
  const Distribution student = Distribution::student_t(4, {3, 3}, {3, 3, 3, 4});
  const Distribution mixture = Distribution::mixture({3, 1}, {Distribution::normal({2, 2}, {2, 2, 2, 3}), student});
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const WeightedDraws draws = importance_sample(target, seed % 2 == 0 ? student : mixture, {.seed = seed});
    EXPECT_TRUE(draws.reliable) << draws.verdict;
    EXPECT_NEAR(draws.log_constant, std::log(2 * std::sqrt(2 * std::numbers::pi)), 4 * draws.log_constant_se);
    expect_within_four_errors(draws.expectation([](auto x) { return x[0] * x[1]; }), 12);
    expect_within_four_errors(draws.expectation([](auto x) { return std::log(x[0]); }),
                              0.9227843351);  // NaN where there is no weight
  }
}

TEST(Sampler, ThePlainEstimateFindsARareEventFromAProposalThatCoversOnlyIt) {
  const WeightedDraws draws = importance_sample(Distribution::normal({0}, {1}).log_density,
                                                Distribution::normal({7}, {1}), {.normalised = true});
  EXPECT_FALSE(draws.reliable);
  expect_within_four_errors(draws.expectation([](auto x) { return x[0] > 7 ? 1 : 0; }), 1.279812544e-12);
}

TEST(Sampler, PlainMonteCarloHasEqualWeights) {
  const WeightedDraws draws = monte_carlo(Distribution::normal({1}, {4}));
  EXPECT_NEAR(draws.ess, 10'000, 1e-6);
  const Expectation mean = draws.expectation([](auto x) { return x[0]; });
  expect_within_four_errors(mean, 1);
  EXPECT_NEAR(mean.se, 0.02, 0.001);
  expect_within_four_errors(draws.expectation([](auto x) { return x[0] > 3 ? 1 : 0; }), 0.158655);
  EXPECT_FALSE(draws.expectation([](auto x) { return x[0] > 20 ? 1 : 0; }).reliable);
  EXPECT_FALSE(draws.expectation([](auto x) { return 1 / (x[0] * x[0]); }).reliable);
}

TEST(Sampler, FlagsAProposalThatIsTooNarrowAndRefusesNonsense) {
  const LogDensity target = Distribution::normal({0, 0}, {1, 0, 0, 1}).log_density;
  const WeightedDraws draws = importance_sample(target, Distribution::normal({0, 0}, {0.1, 0, 0, 0.1}));
  EXPECT_THAT(draws.verdict, HasSubstr("wider"));
  EXPECT_FALSE(draws.expectation([](auto x) { return x[0]; }).reliable);
  EXPECT_THAT(error_of([] { Distribution::normal({0, 0}, {1, 2, 2, 1}); }), HasSubstr("positive definite"));
  EXPECT_THAT(error_of([&] { importance_sample(target, Distribution::normal({0}, {1})); }), HasSubstr("5000 values"));
}

class Tails : public OnDevice {
 protected:
  static FitOptions raw() {
    FitOptions chosen = options();
    chosen.intercept = false;
    chosen.prior.scaling = PriorScaling::none;
    return chosen;
  }

  /// The posterior mass of a + 0.5 b < bound, up to a constant, by the midpoint rule from the boundary outwards.
  static double mass_under(const Dataset& data, double bound) {
    double sum = 0;
    for (int i = 0; i < 400; ++i) {
      const double root = (i + 0.5) * 0.01;
      for (int j = -100; j <= 100; ++j) {
        const double b = j * 0.06;
        const double a = bound - root * root - 0.5 * b;
        double log_density = -(a * a + b * b) / 12.5;
        for (size_t r = 0; r < data.rows; ++r)
          log_density -= std::log1p(std::exp((1 - 2 * data.y[r]) * (a * data.x[2 * r] + b * data.x[2 * r + 1])));
        sum += root * std::exp(log_density);
      }
    }
    return sum;
  }
};

TEST_P(Tails, MatchQuadratureFromCommonToOneInATrillion) {
  const Dataset data = Dataset::make(60, 2, 3);
  const Model model = fit(data.view(), raw());
  const double total = mass_under(data, 9);
  const std::vector<double> point{1, 0.5};
  const double centre = model.summary().coefficients[0].mean + 0.5 * model.summary().coefficients[1].mean;
  double rarest = 1;
  for (const double distance : {-0.5, 0.9, 1.4, 1.9, 2.5, 3.2, 3.9}) {
    const double exact = mass_under(data, centre - distance) / total;
    const TailOptions chosen{.below = 1 / (1 + std::exp(distance - centre)), .compute = raw().compute};
    const Expectation found =
        tail_probabilities(model, data.view(), {MatrixView::row_major(point.data(), 1, 2)}, chosen).at(0);
    expect_within_four_errors(found, exact);
    EXPECT_NEAR(found.mean / exact, 1, 0.05);
    rarest = exact;
  }
  EXPECT_LT(rarest, 1e-12);
}

TEST_P(Tails, NeedTheTrainingDataItself) {
  Table table = Dataset::make(80, 2).table();
  table.columns[0].numbers[4] = NAN;
  const Model model = fit(table, {.formula = "y ~ poly(x1, 2) + x2"}, options());
  const TailOptions chosen{.draws = 4000, .compute = options().compute};
  const Table points = table_of({number_column("x1", {0, NAN}), number_column("x2", {0.3, 0})});
  const std::vector<Expectation> found = tail_probabilities(model, table, points, chosen);
  EXPECT_NEAR(found.at(0).mean, Predictor(model).predict(points, {.below = 0.5}).p_below.at(0), 0.03);
  EXPECT_TRUE(std::isnan(found.at(1).mean));
  table.columns[1].numbers[9] += 0.01;
  EXPECT_THAT(error_of([&] { tail_probabilities(model, table, points, chosen); }), HasSubstr("the features differ"));
  table.columns[2].numbers[9] = 1 - table.columns[2].numbers[9];
  EXPECT_THAT(error_of([&] { tail_probabilities(model, table, points, chosen); }), HasSubstr("the outcomes"));
}

TEST_P(Tails, AnExpectationHasItsOwnErrorAndParetoK) {
  const Dataset data = Dataset::make(30, 1, 3);
  const Model model = fit(data.view(), raw());
  const Coefficient exact = integrate(data, raw().prior).coefficients[0];
  expect_within_four_errors(expectation(model, [](auto theta) { return theta[0] * theta[0]; }),
                            exact.mean * exact.mean + exact.sd * exact.sd);
  EXPECT_FALSE(expectation(model, [](auto theta) { return std::exp(3 * theta[0] * theta[0]); }).reliable);
}

LOGIS_ON_BOTH_DEVICES(Tails);

}  // namespace
}  // namespace logis::test
