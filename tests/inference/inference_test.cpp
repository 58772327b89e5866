#include <cmath>

#include "tests/support/quadrature.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

class Inference : public OnDevice {
 protected:
  static FitOptions raw(Method method, PriorFamily family, double scale = 2.5) {
    FitOptions chosen = options(method);
    chosen.intercept = false;
    chosen.prior = {.family = family, .scale = scale, .scaling = PriorScaling::none};
    if (family == PriorFamily::student_t) chosen.prior.df = 4;
    return chosen;
  }

  static void expect_exact(const Summary& fitted, const Exact& exact, bool has_moments = true) {
    EXPECT_EQ(fitted.reliable, true) << fitted.verdict;
    EXPECT_NEAR(fitted.log_evidence, exact.log_evidence, 4 * fitted.log_evidence_se.value_or(NAN) + 0.003);
    for (size_t j = 0; j < exact.coefficients.size(); ++j) {
      const Coefficient& found = fitted.coefficients.at(j);
      const Coefficient& truth = exact.coefficients[j];
      EXPECT_NEAR(found.median, truth.median, 0.03 * (truth.upper - truth.lower));
      EXPECT_NEAR(found.lower, truth.lower, 0.15 * (truth.median - truth.lower));
      EXPECT_NEAR(found.upper, truth.upper, (has_moments ? 0.15 : 0.3) * (truth.upper - truth.median));
      if (!has_moments) continue;
      EXPECT_NEAR(found.mean, truth.mean, 4 * found.mcse + 0.002 * truth.sd);
      EXPECT_NEAR(found.sd, truth.sd, 0.06 * truth.sd);
    }
  }
};

TEST_P(Inference, EveryMethodAndPriorMatchesQuadratureInOneAndTwoDimensions) {
  for (const size_t columns : {1, 2}) {
    const Dataset data = Dataset::make(30, columns, 3, 1);
    for (const PriorFamily family :
         {PriorFamily::normal, PriorFamily::student_t, PriorFamily::cauchy, PriorFamily::laplace}) {
      const Exact exact = integrate(data, raw(Method::automatic, family).prior);
      for (const Method method : {Method::automatic, Method::importance_sampling, Method::smc, Method::prior}) {
        SCOPED_TRACE(testing::Message() << columns << " columns, family " << static_cast<int>(family) << ", method "
                                        << static_cast<int>(method));
        const Model model = fit(data.view(), raw(method, family));
        expect_exact(model.summary(), exact);
        EXPECT_GE(model.summary().ess, 4000);
        EXPECT_TRUE(model.summary().device.starts_with(GetParam()));
      }
    }
  }
}

TEST_P(Inference, TheLaplaceApproximationIsLabelledAndIsNearlyExactWithManyRows) {
  const Dataset data = Dataset::make(2000, 1, 1, 0.5);
  FitOptions chosen = raw(Method::laplace, PriorFamily::normal);
  const Summary summary = fit(data.view(), chosen).summary();
  chosen.method = Method::importance_sampling;
  const Summary sampled = fit(data.view(), chosen).summary();
  EXPECT_EQ(summary.reliable, std::nullopt);
  EXPECT_THAT(summary.verdict, HasSubstr("approximate"));
  EXPECT_NEAR(summary.log_evidence, sampled.log_evidence, 0.01);
  EXPECT_NEAR(summary.coefficients[0].mean, sampled.coefficients[0].mean, 0.06 * sampled.coefficients[0].sd);
  EXPECT_NEAR(summary.coefficients[0].sd / sampled.coefficients[0].sd, 1, 0.04);
}

TEST_P(Inference, SeparationUnderACauchyPriorKeepsItsHeavyTail) {
  Dataset data = Dataset::make(40, 2, 5);
  for (size_t r = 0; r < data.rows; ++r) {
    data.at(r, 1) = r < 8 ? 1 : 0;
    if (r < 8) data.y[r] = 1;
  }
  const Exact exact = integrate(data, raw(Method::automatic, PriorFamily::cauchy).prior);
  for (const Method method : {Method::automatic, Method::smc}) {
    const Model model = fit(data.view(), raw(method, PriorFamily::cauchy));
    expect_exact(model.summary(), exact, false);
    EXPECT_THAT(notices_of(model), HasSubstr("may have no mean or sd"));
  }
  EXPECT_EQ(fit(data.view(), raw(Method::importance_sampling, PriorFamily::cauchy)).summary().reliable, false);
}

TEST(Smc, TheEvidenceOfAHalfNormalIsWithinItsErrors) {
  // Separated on a scale far beyond the prior's, the likelihood is one on half of the line and zero on the other.
  Dataset data = Dataset::make(40, 1);
  for (size_t r = 0; r < data.rows; ++r) data.y[r] = (data.at(r, 0) *= 1e6) > 0 ? 1 : 0;
  constexpr int kSeeds = 60;
  double sum = 0;
  double squares = 0;
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
    const Summary found =
        fit(data.view(),
            {.prior = {.scaling = PriorScaling::none}, .method = Method::smc, .seed = seed, .compute = {"cpu"}})
            .summary();
    const double error = (found.log_evidence - std::log(0.5)) / found.log_evidence_se.value_or(NAN);
    sum += error;
    squares += error * error;
  }
  EXPECT_NEAR(sum / kSeeds, 0, 0.7);
  EXPECT_NEAR(std::sqrt(squares / kSeeds), 1, 0.4);
}

TEST_P(Inference, AMisleadingModeGivesTheRightAnswerOrNone) {
  int right = 0;
  for (const double scale : {0.03, 1e-4}) {
    for (const double signal : {0.0, 0.4, 0.6, 1.2}) {
      const Dataset data = Dataset::make(300, 1, 2, signal);
      const Exact exact = integrate(data, raw(Method::automatic, PriorFamily::cauchy, scale).prior);
      for (const Method method : {Method::automatic, Method::importance_sampling}) {
        Summary summary{.reliable = false};
        try {
          summary = fit(data.view(), raw(method, PriorFamily::cauchy, scale)).summary();
          EXPECT_TRUE(summary.reliable == true || method != Method::automatic || scale > 0.01) << summary.verdict;
        } catch (const Error& error) {
          EXPECT_THAT(error.what(), HasSubstr("narrower than these data can resolve"));
        }
        if (summary.reliable == false) continue;
        ++right;
        EXPECT_NEAR(summary.coefficients[0].mean, exact.coefficients[0].mean, 0.1 * exact.coefficients[0].sd)
            << scale << " " << signal;
        EXPECT_NEAR(summary.coefficients[0].sd / exact.coefficients[0].sd, 1, 0.15) << scale << " " << signal;
      }
    }
  }
  EXPECT_GE(right, 5);
}

TEST_P(Inference, TheLadderClimbsWherePlainImportanceSamplingFails) {
  const Summary easy = fit(Dataset::make(600, 4).view(), options()).summary();
  EXPECT_EQ(easy.method + easy.proposal, "islaplace");
  const Summary middling = fit(Dataset::make(200, 25).view(), options()).summary();
  EXPECT_EQ(middling.method + middling.proposal, "isep");
  const Dataset hard = Dataset::make(120, 60, 1, 4);
  const Summary top = fit(hard.view(), options()).summary();
  EXPECT_EQ(top.method, "smc");
  EXPECT_EQ(top.reliable, true);
  EXPECT_THAT(top.reason, HasSubstr("efficient"));
  const Summary plain = fit(hard.view(), options(Method::importance_sampling)).summary();
  EXPECT_EQ(plain.reliable, false);
  EXPECT_THAT(plain.verdict, HasSubstr("--method auto"));
}

TEST_P(Inference, MoreCoefficientsThanRowsMatchesTheFullProblem) {
  const Dataset wide = Dataset::make(12, 30);
  Dataset padded = wide;  // rows of no weight change nothing, except which route is taken
  padded.rows = 40;
  padded.x.resize(40 * 30, 1);
  padded.y.resize(40);
  std::vector<double> weights(12, 1);
  weights.resize(40);
  Data full = padded.view();
  full.weights = weights;
  for (const Method method : {Method::automatic, Method::laplace}) {
    FitOptions chosen = options(method);
    chosen.prior.coefficients = {{"V3", 1.5, 0.7}};
    const Model model = fit(wide.view(), chosen);
    EXPECT_TRUE(same_posterior(model, fit(full, chosen), method == Method::laplace ? 1e-6 : 0.11));
    EXPECT_THAT(notices_of(model), HasSubstr("more coefficients (31) than rows (12)"));
  }
}

TEST_P(Inference, ANamedPriorIsInTheDatasOwnUnits) {
  Dataset data = Dataset::make(50, 2);
  for (size_t r = 0; r < data.rows; ++r) data.at(r, 1) *= 100;
  FitOptions chosen = options();
  chosen.prior.coefficients = {{"V2", 0.004, 1e-6}};
  const Coefficient held = fit(data.view(), chosen).summary().coefficients[2];
  EXPECT_NEAR(held.mean, 0.004, 1e-7);
  EXPECT_NEAR(held.sd, 1e-6, 1e-7);
  const double evidence = fit(data.view(), chosen).summary().log_evidence;
  chosen.prior.coefficients = {{"V2", 0.004, 1e-25}};
  EXPECT_NEAR(fit(data.view(), chosen).summary().log_evidence, evidence, 0.01);
  chosen.prior.coefficients = {{"V22", 0, 1}};
  EXPECT_THAT(error_of([&] { fit(data.view(), chosen); }), HasSubstr("did you mean 'V2'"));
}

TEST_P(Inference, FixedDrawsAreExactlyThatManyAndTooFewAreUnreliable) {
  const Dataset data = Dataset::make(80, 2);
  for (const Method method : {Method::automatic, Method::smc, Method::prior}) {
    for (const size_t draws : {1, 2, 63, 1001}) {
      FitOptions chosen = options(method);
      chosen.draws = draws;
      const Model model = Model::from_bytes(fit(data.view(), chosen).to_bytes());
      EXPECT_EQ(model.draws().weights.size(), draws);
      EXPECT_EQ(model.summary().reliable, draws > 100 && method != Method::prior) << model.summary().verdict;
      EXPECT_GT(Predictor(model, chosen.compute).predict(data.view()).p.at(0), 0);
    }
  }
}

TEST_P(Inference, LooMatchesRefittingWithoutEachRow) {
  const Dataset data = Dataset::make(25, 1, 4);
  FitOptions chosen = raw(Method::importance_sampling, PriorFamily::normal);
  chosen.loo = true;
  chosen.df = 2;  // uneven weights
  chosen.draws = 20'000;
  std::vector<double> exact;
  for (size_t r = 0; r < data.rows; ++r) {
    Dataset rest = data;
    rest.x.erase(rest.x.begin() + static_cast<std::ptrdiff_t>(r));
    rest.y.erase(rest.y.begin() + static_cast<std::ptrdiff_t>(r));
    --rest.rows;
    exact.push_back(integrate(data, chosen.prior).log_evidence - integrate(rest, chosen.prior).log_evidence);
  }
  EXPECT_TRUE(all_near(fit(data.view(), chosen).summary().loo.value_or(Loo{}).pointwise, exact, 0.02));
}

TEST_P(Inference, LooReportsARowThatAloneHoldsACoefficient) {
  Dataset data = Dataset::make(100, 2);
  for (size_t r = 0; r < data.rows; ++r) data.at(r, 1) = r == 41 ? 1 : 0;
  FitOptions chosen = options();
  chosen.loo = true;
  chosen.prior.scale = 10;
  const Model model = fit(data.view(), chosen);
  EXPECT_THAT(model.summary().loo.value_or(Loo{}).high_k_rows, testing::ElementsAre(42));
  EXPECT_THAT(notices_of(model), HasSubstr("Pareto k over 0.70: 42"));
}

LOGIS_ON_BOTH_DEVICES(Inference);

TEST(Cuda, TheSameSeedGivesTheCpusDrawsToRounding) {
  LOGIS_NEED_DEVICE("cuda");
  const Dataset data = Dataset::make(700, 9);
  FitOptions options{.method = Method::importance_sampling, .draws = 1000, .compute = {"cpu"}};
  const Model on_cpu = fit(data.view(), options);
  for (const Kernel kernel : {Kernel::fused, Kernel::gemm}) {
    options.compute = {.device = "cuda", .kernel = kernel};
    const Model on_gpu = fit(data.view(), options);
    EXPECT_TRUE(all_near(on_gpu.draws().values, on_cpu.draws().values, 1e-5));
    EXPECT_TRUE(all_near(on_gpu.draws().weights, on_cpu.draws().weights, 0, 5e-3));
    EXPECT_EQ(on_gpu.summary().precision, "mixed");  // the audit had no need to step in
    EXPECT_TRUE(all_near(Predictor(on_cpu, options.compute).predict(data.view()).p,
                         Predictor(on_cpu, {"cpu"}).predict(data.view()).p, 0, 1e-4));
  }
}

}  // namespace
}  // namespace logis::test
