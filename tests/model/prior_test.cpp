// Every family's formulas must agree with each other. A new family is tested by being in kPriorFamilyNames.
#include "host/model/prior.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

class EveryPrior : public testing::TestWithParam<size_t> {
 protected:
  /// The integral of f times the unit prior's density, over x = sinh(t), which reaches the heaviest tail.
  template <class Function>
  double integral(const Function& f) const {
    constexpr double kStep = 1e-3;
    double sum = 0;
    for (int k = -16000; k < 16000; ++k) {
      const double x = std::sinh((k + 0.5) * kStep);
      sum += f(x) * std::exp(prior.shape.log_density(x) + prior.log_normaliser()) * std::hypot(1, x) * kStep;
    }
    return sum;
  }

  const host::Prior prior = host::Prior::unit(1, {static_cast<PriorFamily>(GetParam()), 7});
};

TEST_P(EveryPrior, IntegratesToOne) {
  EXPECT_NEAR(integral([](double) { return 1.0; }), 1, 1e-5);
}

TEST_P(EveryPrior, SlopesAreThoseOfTheirValues) {
  constexpr double kStep = 1e-5;
  const auto stand_in = [&](double x) { return prior.stand_in(host::Vector::Constant(1, x)); };
  for (const double x : {-6.0, -0.4, 0.3, 2.0}) {
    EXPECT_NEAR(prior.shape.slope(static_cast<float>(x)),
                (prior.shape.log_density(x + kStep) - prior.shape.log_density(x - kStep)) / (2 * kStep), 1e-5);
    EXPECT_NEAR(stand_in(x).gradient[0], (stand_in(x + kStep).value - stand_in(x - kStep).value) / (2 * kStep), 1e-5);
    EXPECT_GT(stand_in(x).curvature[0], 0);
  }
}

TEST_P(EveryPrior, TiltedMomentsMatchQuadrature) {
  const auto tilt = [](double x) { return std::exp(1.5 * x - 0.8 * x * x / 2); };
  const double mass = integral(tilt);
  const double mean = integral([&](double x) { return x * tilt(x); }) / mass;
  const host::Prior::Tilted found = prior.tilt(0, 0.8, 1.5, 0);
  EXPECT_NEAR(found.mean, mean, 1e-3);
  EXPECT_NEAR(found.variance, integral([&](double x) { return (x - mean) * (x - mean) * tilt(x); }) / mass, 1e-3);
}

TEST_P(EveryPrior, DrawsFromItGiveTheLaddersPosterior) {
  const Dataset data = Dataset::make(12, 1);
  const PriorOptions options{.family = prior.shape.family, .scale = 1, .intercept_scale = 1};
  EXPECT_TRUE(same_posterior(fit(data.view(), {.prior = options, .method = Method::prior, .ess = 40'000}),
                             fit(data.view(), {.prior = options, .ess = 40'000}), 0.05));
}

INSTANTIATE_TEST_SUITE_P(, EveryPrior, testing::Range<size_t>(0, kernels::kPriorFamilyNames.size()));

}  // namespace
}  // namespace logis::test
