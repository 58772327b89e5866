// What a host application relies on.
#include <malloc.h>

#include <cmath>
#include <future>
#include <numeric>
#include <thread>

#include "logis/logis.h"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

class Library : public OnDevice {
 protected:
  const Dataset data_ = Dataset::make(300, 11);
};

TEST_P(Library, EveryLayoutAndTypeOfViewGivesTheSameModel) {
  const std::vector<float> floats(data_.x.begin(), data_.x.end());
  const std::vector<double> rounded(floats.begin(), floats.end());
  const std::vector<std::uint8_t> flags(data_.y.begin(), data_.y.end());
  std::vector<double> transposed(rounded.size());
  std::vector<float> backwards_with_gaps(2 * rounded.size(), NAN);
  for (size_t i = 0; i < rounded.size(); ++i) {
    transposed[i % 11 * 300 + i / 11] = rounded[i];
    backwards_with_gaps[2 * (rounded.size() - 1 - i)] = floats[i];
  }
  const Data plain{MatrixView::row_major(rounded.data(), 300, 11), data_.y};
  const Model expected = fit(plain, options());
  const Predictor predictor(expected, options().compute);
  for (const MatrixView view :
       {MatrixView::row_major(floats.data(), 300, 11), MatrixView::column_major(transposed.data(), 300, 11),
        MatrixView{&backwards_with_gaps[backwards_with_gaps.size() - 2], DataType::float32, 300, 11, -22, -2}}) {
    EXPECT_TRUE(fit({view, flags}, options()).to_bytes() == expected.to_bytes());
    EXPECT_TRUE(all_near(predictor.predict(Data{view}).p, predictor.predict(plain).p, 1e-6));
  }
}

TEST_P(Library, FitsAndPredictionsMayRunConcurrently) {
  FitOptions chosen = options();
  chosen.draws = 600;
  const Model expected = fit(data_.view(), chosen);
  const Predictor shared(expected, chosen.compute);
  std::vector<std::future<std::pair<std::string, std::vector<double>>>> results(4);
  for (auto& result : results) {
    result = std::async(std::launch::async, [&] {
      return std::pair(fit(data_.view(), chosen).to_bytes(), shared.predict(data_.view(), {0.9}).upper);
    });
  }
  for (auto& result : results) {
    const auto [bytes, upper] = result.get();
    EXPECT_TRUE(bytes == expected.to_bytes());
    EXPECT_TRUE(all_near(upper, shared.predict(data_.view(), {0.9}).upper, 0));
  }
}

TEST_P(Library, ProgressComesOnTheCallingThreadAndCanCancelAtAnyPoint) {
  FitOptions chosen = options(Method::smc);
  chosen.loo = true;
  chosen.draws = 200;
  size_t calls = 0;
  size_t allowed = ~size_t{0};
  chosen.compute.progress = [&, caller = std::this_thread::get_id()](const Progress& now) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_TRUE(now.done >= 0 && now.done <= 1 && !now.stage.empty());
    return ++calls < allowed;
  };
  const Dataset small = Dataset::make(40, 2);
  fit(small.view(), chosen);
  ASSERT_GT(calls, 8);
  for (allowed = calls; allowed > 0; --allowed) {
    calls = 0;
    error_of([&] { fit(small.view(), chosen); }, ErrorKind::cancelled);
    EXPECT_EQ(calls, allowed);
  }
}

TEST_P(Library, TotalsShareDrawsAcrossRows) {
  Table table = data_.table();
  const Model model = fit(table, {.target = "y"}, options());
  table.columns.push_back(number_column("loss", std::vector<double>(300, 10)));
  Totals totals{"y", "loss"};
  const Predictor predictor(model, options().compute);
  for (int batch = 0; batch < 2; ++batch) predictor.add_totals(table, totals);

  const Draws draws = model.draws();
  std::array<double, 2> moments{};
  for (size_t s = 0; s < draws.weights.size(); ++s) {
    double total = 0;
    for (size_t r = 0; r < 300; ++r) {
      const double logit =
          std::inner_product(&data_.x[r * 11], &data_.x[r * 11] + 11, &draws.values[s * 12 + 1], draws.values[s * 12]);
      total += 20 * data_.y[r] / (1 + std::exp(-logit));
    }
    moments = {moments[0] + draws.weights[s] * total, moments[1] + draws.weights[s] * total * total};
  }
  const GroupTotal found = predictor.summarise(totals).at(1);
  EXPECT_EQ(found.group, "1");
  EXPECT_TRUE(all_near(std::vector{found.mean, found.sd},
                       std::vector{moments[0], std::sqrt(moments[1] - moments[0] * moments[0])}, 0, 2e-4));
  EXPECT_NEAR(found.upper - found.lower, 3.29 * found.sd, 0.15 * found.sd);
}

LOGIS_ON_BOTH_DEVICES(Library);

TEST(Arrays, BadCellsAndSizesAreNamed) {
  Dataset data = Dataset::make(30, 2);
  const std::vector<double> few(3);
  EXPECT_THAT(error_of([&] { fit({data.view().features, few}); }), HasSubstr("30 rows, but there are 3 outcomes"));
  data.at(12, 1) = NAN;
  EXPECT_THAT(error_of([&] { fit(data.view()); }), HasSubstr("in row 13, 'V2' is NaN"));
  data.y[4] = 2;
  EXPECT_THAT(error_of([&] { fit(data.view()); }), HasSubstr("in row 5, 'y' is 2, but it must be 0 or 1"));
  EXPECT_THAT(error_of([&] { fit(data.view(), {.ess = NAN}); }), HasSubstr("--ess"));
}

TEST(Process, TenThousandFitsDoNotGrowIt) {
  const Dataset data = Dataset::make(20, 2);
  const auto heap_after = [&](int fits) {
    for (int i = 0; i < fits; ++i)
      Predictor(fit(data.view(), {.method = Method::importance_sampling, .draws = 32})).predict(data.view());
    return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  const double before = heap_after(10'000);        // by when the allocator's own caches have filled
  EXPECT_NEAR(heap_after(10'000), before, 9'999);  // not a byte a fit
}

TEST(Metrics, MatchACalculationByHand) {
  Metrics metrics;
  metrics.add({.p = {0.9, 0.6, NAN}, .successes = {2, 0, 1}, .failures = {0, 1, 0}});
  metrics.add({.p = {0.6, 0.2}, .successes = {1, 1}, .failures = {0, 1}});
  EXPECT_TRUE(
      all_near(std::vector{metrics.count(), metrics.log_loss(), metrics.brier(), metrics.auc(), metrics.accuracy()},
               std::vector{6.0, -std::log(0.81 * 0.4 * 0.6 * 0.2 * 0.8) / 6, 1.22 / 6, 6.0 / 8, 4.0 / 6}, 1e-12));
}

TEST(Compare, GivesBayesFactorsProbabilitiesAndPairedLooDifferences) {
  Table table = Dataset::make(150, 2, 1, 0.6).table();
  const auto fit_with = [&](const std::string& formula) { return fit(table, {.formula = formula}, {.loo = true}); };
  std::vector models{fit_with("y ~ x1"), fit_with("y ~ x1 + x2")};
  const std::vector<Comparison> results = compare(models);
  const Summary& a = models[0].summary();
  const Summary& b = models[1].summary();
  EXPECT_NEAR(results[0].log_bayes_factor - results[1].log_bayes_factor, a.log_evidence - b.log_evidence, 1e-12);
  EXPECT_NEAR(results[0].probability, 1 / (1 + std::exp(b.log_evidence - a.log_evidence)), 1e-12);
  const double error = std::hypot(a.log_evidence_se.value_or(NAN), b.log_evidence_se.value_or(NAN));
  EXPECT_NEAR(results[0].probability_se.value_or(NAN), results[0].probability * results[1].probability * error, 1e-12);
  const Loo first = a.loo.value_or(Loo{NAN});
  EXPECT_NEAR(results[0].elpd_difference.value_or(NAN) - results[1].elpd_difference.value_or(NAN),
              first.elpd - b.loo.value_or(Loo{}).elpd, 1e-9);
  EXPECT_LT(results[0].elpd_difference_se.value_or(NAN) + results[1].elpd_difference_se.value_or(NAN), first.se);

  table.columns[2].numbers[9] = 1 - table.columns[2].numbers[9];
  models[1] = fit_with("y ~ x1");
  EXPECT_THAT(error_of([&] { compare(models); }), HasSubstr("different rows or outcomes"));
  table.columns[2].numbers[9] = NAN;
  models[1] = fit_with("y ~ x1");
  EXPECT_THAT(error_of([&] { compare(models); }), HasSubstr("149 rows"));
}

TEST(ModelFile, AnyDamageIsAClearError) {
  const std::string bytes = fit(Dataset::make(30, 1).view(), {.draws = 30, .loo = true}).to_bytes();
  EXPECT_TRUE(Model::from_bytes(bytes).to_bytes() == bytes);
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string flipped = bytes;
    flipped[i] ^= 4;
    ASSERT_THAT(error_of([&] { Model::from_bytes(flipped); }), HasSubstr(i < 8    ? "not a logis model"
                                                                         : i < 16 ? "newer logis"
                                                                                  : "damaged"));
    ASSERT_THAT(error_of([&] { Model::from_bytes(bytes.substr(0, i)); }),
                HasSubstr(i < 8 ? "not a logis model" : "damaged"));
  }
}

TEST(CApi, FailuresBecomeAStatusAndThisThreadsMessage) {
  const Dataset data = Dataset::make(50, 2);
  const logis_data arrays{.rows = 50, .columns = 2, .features = data.x.data(), .outcome = {data.y.data()}};
  logis_options* options = nullptr;
  logis_model* model = nullptr;
  ASSERT_EQ(logis_options_create(&options), LOGIS_OK);
  EXPECT_EQ(logis_options_set(options, "prior_scal", "1"), LOGIS_BAD_INPUT);
  std::thread([&] { EXPECT_EQ(logis_fit(nullptr, options, &model), LOGIS_BAD_INPUT); }).join();
  EXPECT_THAT(logis_last_error(), HasSubstr("did you mean 'prior-scale'"));

  logis_options_set_progress(
      options, [](const char*, double, void*) { return 0; }, nullptr);
  EXPECT_EQ(logis_fit(&arrays, options, &model), LOGIS_CANCELLED);
  logis_options_set_progress(
      options, [](const char*, double, void*) -> int { throw 1; }, nullptr);
  EXPECT_EQ(logis_fit(&arrays, options, &model), LOGIS_MACHINE_FAILED);
  EXPECT_EQ(model, nullptr);

  logis_options_set_progress(options, nullptr, nullptr);
  ASSERT_EQ(logis_options_set(options, "draws", "500"), LOGIS_OK);
  ASSERT_EQ(logis_fit(&arrays, options, &model), LOGIS_OK);
  logis_coefficient slope{};
  EXPECT_EQ(logis_model_coefficient(model, 3, &slope), LOGIS_BAD_INPUT);
  ASSERT_EQ(logis_model_coefficient(model, 2, &slope), LOGIS_OK);
  EXPECT_EQ(slope.mean, fit(data.view(), {.draws = 500}).summary().coefficients[2].mean);
  logis_model_free(model);

  logis_data strided = arrays;
  strided.row_stride = 2;  // and the other stride is then one
  ASSERT_EQ(logis_fit(&strided, options, &model), LOGIS_OK);
  logis_coefficient same{};
  ASSERT_EQ(logis_model_coefficient(model, 2, &same), LOGIS_OK);
  EXPECT_EQ(same.mean, slope.mean);
  logis_model_free(model);
  logis_options_free(options);
}

}  // namespace
}  // namespace logis::test
