// Faults that other tools have had.
#include <cmath>

#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Pitfalls : public OnDevice {
 protected:
  static std::vector<double> predictions(const Dataset& data) {
    return Predictor(fit(data.view(), options()), options().compute).predict(data.view()).p;
  }
};

TEST_P(Pitfalls, UnitsAndHugeMeansChangeNoPrediction) {
  const Dataset plain = Dataset::make(300, 3);
  Dataset scaled = plain;
  for (size_t r = 0; r < plain.rows; ++r) {
    scaled.at(r, 0) *= 1e-6;
    scaled.at(r, 1) *= 1e9;
    scaled.at(r, 2) += 1e9;
  }
  EXPECT_TRUE(all_near(predictions(scaled), predictions(plain), 1e-5));
}

TEST_P(Pitfalls, ASeparatingColumnGetsAFinitePosteriorAndANoticeThatNamesIt) {
  Dataset data = Dataset::make(400, 3);
  for (size_t r = 0; r < data.rows; ++r) data.at(r, 1) = r < 60 ? data.y[r] : 0;
  const Model model = fit(data.view(), options());
  EXPECT_EQ(model.summary().reliable, true);
  EXPECT_THAT(model.summary().coefficients[2].mean, AllOf(testing::Gt(2), testing::Lt(10)));
  EXPECT_THAT(notices_of(model), HasSubstr("separated by 'V2';"));
  EXPECT_EQ(notices_of(fit(Dataset::make(400, 3).view(), options())), "");
}

TEST_P(Pitfalls, SeparationByACombinationIsNoticedToo) {
  Dataset data = Dataset::make(100, 2);
  for (size_t r = 0; r < data.rows; ++r) data.y[r] = data.at(r, 0) > data.at(r, 1) ? 1 : 0;
  EXPECT_THAT(notices_of(fit(data.view(), options())), HasSubstr("separated by 'V1' and 'V2'"));
}

TEST_P(Pitfalls, DependentColumnsGetAFitAndANoticeThatNamesThem) {
  Dataset data = Dataset::make(400, 4);
  for (size_t r = 0; r < data.rows; ++r) data.at(r, 3) = data.at(r, 0) - 2 * data.at(r, 2);
  const Model model = fit(data.view(), options());
  EXPECT_EQ(model.summary().reliable, true);
  EXPECT_THAT(notices_of(model),
              AllOf(HasSubstr("dependent columns: 'V1', 'V3' and 'V4';"), Not(HasSubstr("separated"))));
}

TEST_P(Pitfalls, ANearlySingularHessianGetsAFitAndItsJitterIsReported) {
  Dataset data = Dataset::make(400, 2);
  for (size_t r = 0; r < data.rows; ++r) data.at(r, 1) = data.at(r, 0);
  FitOptions chosen = options(Method::importance_sampling);
  chosen.prior.scale = 1e10;
  chosen.draws = 1000;
  const Model model = fit(data.view(), chosen);
  EXPECT_THAT(notices_of(model), HasSubstr("jitter"));
  EXPECT_TRUE(std::isfinite(model.summary().coefficients[1].mean));
  EXPECT_EQ(model.summary().reliable, false);  // the proposal is then far narrower than the prior
}

TEST_P(Pitfalls, LogitsOfTenThousandGiveTheWeightsThatDoubleDoes) {
  Dataset data = Dataset::make(2000, 3);
  for (const size_t r : {5, 9})
    data.at(r, 0) = (2 * data.y[r] - 1) * (fit(data.view(), options()).summary().coefficients[1].mean > 0 ? 2e4 : -2e4);
  FitOptions chosen = options(Method::importance_sampling);
  chosen.draws = 1000;
  const Model model = fit(data.view(), chosen);
  chosen.compute.precision = Precision::float64;
  const Model exact = fit(data.view(), chosen);
  EXPECT_THAT(notices_of(model), HasSubstr("wild cells in 'V1'"));
  EXPECT_GT(std::fabs(model.summary().coefficients[1].mean), 0.5);
  EXPECT_TRUE(all_near(model.draws().weights, exact.draws().weights, 0, 0.005));
  EXPECT_EQ(exact.summary().precision, "double");
}

TEST_P(Pitfalls, HalfAMillionRowsLeaveNoVisibleErrorInAnyWeight) {
  const Dataset data = Dataset::make(500'000, 2);
  FitOptions chosen = options(Method::importance_sampling);
  chosen.draws = 100;
  const Model model = fit(data.view(), chosen);
  chosen.compute.precision = Precision::float64;
  const Model exact = fit(data.view(), chosen);
  EXPECT_NE(model.summary().precision, "double");
  // A CPU sums a thinned few of these rows. The kernels' tests hold its sums over many rows to rounding.
  EXPECT_TRUE(all_near(model.draws().weights, exact.draws().weights, 0, GetParam() == "cpu" ? 0.005 : 1e-4));
  EXPECT_NEAR(model.summary().log_evidence, exact.summary().log_evidence, 1e-4);
}

TEST_P(Pitfalls, WeightTwoIsTheRowTwiceInEveryOutput) {
  Dataset once = Dataset::make(90, 8);
  once.at(7, 0) = 900;
  Dataset twice = once;
  std::vector<double> weights(once.rows, 1);
  for (size_t r = 0; r < 40; ++r) {
    weights[r] = 2;
    for (size_t j = 0; j < once.columns; ++j) twice.x.push_back(once.at(r, j));
    twice.y.push_back(once.y[r]);
    ++twice.rows;
  }
  Data weighted = once.view();
  weighted.weights = weights;
  FitOptions chosen = options();
  chosen.loo = true;
  chosen.compute.precision = Precision::float64;
  const Model a = fit(weighted, chosen);
  const Model b = fit(twice.view(), chosen);
  EXPECT_TRUE(same_posterior(a, b, 1e-5));
  const Loo first = a.summary().loo.value_or(Loo{NAN});
  const Loo second = b.summary().loo.value_or(Loo{NAN});
  EXPECT_TRUE(all_near(std::vector{first.elpd, first.se, first.effective_parameters},
                       std::vector{second.elpd, second.se, second.effective_parameters}, 1e-3));
}

TEST_P(Pitfalls, GroupedRowsGiveThePosteriorOfTheSameRowsOneByOne) {
  const Dataset grouped{3, 1, {-1, 0.5, 2}, {1, 2, 4}};
  const std::vector<double> trials{4, 5, 4};
  const Dataset single{
      13, 1, {-1, -1, -1, -1, 0.5, 0.5, 0.5, 0.5, 0.5, 2, 2, 2, 2}, {1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 1}};
  Data counts = grouped.view();
  counts.trials = trials;
  const Summary a = fit(counts, options()).summary();
  const Summary b = fit(single.view(), options()).summary();
  EXPECT_NEAR(a.log_evidence, b.log_evidence + std::log(4 * 10), 1e-3);
  EXPECT_NEAR(a.coefficients[1].mean, b.coefficients[1].mean, 1e-3);
}

TEST_P(Pitfalls, AnOffsetIsAKnownSlopeAndPredictionNeedsTheNewRowsOwn) {
  const Dataset data = Dataset::make(200, 2);
  FitOptions chosen = options();
  chosen.prior.scaling = PriorScaling::none;
  Data with_offset{{data.x.data(), DataType::float64, data.rows, 1, 2, 1}, data.y};
  with_offset.offset = {&data.x[1], data.rows, 2};
  const Predictor predictor(fit(with_offset, chosen), chosen.compute);
  chosen.prior.coefficients = {{"V2", 1, 1e-7}};
  EXPECT_TRUE(all_near(predictor.predict(with_offset).p,
                       Predictor(fit(data.view(), chosen), chosen.compute).predict(data.view()).p, 0.004));
  EXPECT_THAT(error_of([&] { predictor.predict(Data{with_offset.features}); }), HasSubstr("offset"));
}

TEST_P(Pitfalls, AnotherThreadCountGivesTheSameBits) {
  const Dataset tall = Dataset::make(GetParam() == "cpu" ? 60'000 : 3000, 12);
  const Dataset hard = Dataset::make(150, 50, 1, 4);
  for (const Dataset* data : {&tall, &hard}) {
    FitOptions chosen = options();
    chosen.ess = data == &hard && GetParam() == "cpu" ? 20'000 : 1000;
    chosen.loo = data == &hard;
    std::vector<std::string> files;
    std::vector<std::vector<double>> scores;
    for (const int threads : {1, 3}) {
      chosen.compute.threads = threads;
      const Model model = fit(data->view(), chosen);
      files.push_back(model.to_bytes());
      scores.push_back(Predictor(model, chosen.compute).predict(data->view(), {0.8}).lower);
    }
    EXPECT_TRUE(files[0] == files[1]);
    EXPECT_TRUE(all_near(scores[0], scores[1], 0));
  }
}

TEST_P(Pitfalls, ASavedModelHoldsNoTrainingRows) {
  FitOptions chosen = options();
  chosen.draws = 1000;
  const Dataset data = Dataset::make(5000, 3);
  const std::string bytes = fit(data.view(), chosen).to_bytes();
  EXPECT_NEAR(static_cast<double>(bytes.size()),
              static_cast<double>(fit(Dataset::make(500, 3).view(), chosen).to_bytes().size()), 200);
  for (size_t i = 0; i < 300; ++i)
    EXPECT_EQ(bytes.find({reinterpret_cast<const char*>(&data.x[i]), 8}), std::string::npos);
}

LOGIS_ON_BOTH_DEVICES(Pitfalls);

TEST(Whitening, KeepsItsAccuracyForDependentColumnsUnderAWidePrior) {
  Dataset data = Dataset::make(2000, 100);
  for (size_t r = 0; r < data.rows; ++r) {
    data.at(r, 99) = data.at(r, 98);
    data.at(r, 60) = data.at(r, 1);
  }
  FitOptions chosen{.method = Method::laplace, .compute = {"cpu"}};
  chosen.prior.scale = 1e5;
  const Model model = fit(data.view(), chosen);
  const Predictions fast = Predictor(model, chosen.compute).predict(data.view());
  chosen.compute.precision = Precision::float64;
  const Predictions exact = Predictor(model, chosen.compute).predict(data.view());
  EXPECT_TRUE(all_near(fast.p, exact.p, 1e-5));
  EXPECT_TRUE(all_near(fast.sd, exact.sd, 1e-5));
}

TEST(DemandedDevice, AGpuThatIsNotThereIsAnErrorAndNeverTheCpu) {
  const Dataset data = Dataset::make(20, 1);
  EXPECT_THAT(error_of([&] { fit(data.view(), {.compute = {"cuda:99"}}); }, ErrorKind::machine),
              HasSubstr("cuda:99 cannot be used"));
  const Model model = fit(data.view());
  EXPECT_THAT(error_of([&] { const Predictor unused(model, {"cuda:99"}); }, ErrorKind::machine),
              HasSubstr("cannot be used"));
}

}  // namespace
}  // namespace logis::test
