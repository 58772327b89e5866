// The host's checks of a GPU must pass every honest result, however awkward the data.
#include <cmath>
#include <cstdlib>

#include "tests/support/support.hpp"

namespace logis::test {
namespace {

/// A whole fit and prediction, of a shape and with traits and options that follow from the seed.
void fit_and_predict(unsigned seed) {
  std::mt19937 random(seed);
  const auto one_of = [&]<class T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const auto sometimes = [&](unsigned odds) { return random() % odds == 0; };
  Dataset data =
      Dataset::make(one_of({3UL, 20UL, 65UL, 257UL, 600UL}) + random() % 3, 1 + random() % one_of({3U, 8U, 36U}), seed,
                    one_of({0.3, 1.5, 30.0}), one_of({0.0, 0.5, 0.999999}));
  const double scale = one_of({1.0, 1.0, 1e-9, 1e9});
  const double shift = one_of({0.0, 0.0, 1e6});
  const bool has_dummy = sometimes(4);
  const bool has_copy = sometimes(6);
  for (size_t r = 0; r < data.rows; ++r) {
    data.at(r, 0) = has_dummy ? static_cast<double>(r % 17 == 1) : scale * (data.at(r, 0) + shift);
    if (has_copy) data.at(r, data.columns - 1) = data.at(r, 0);
  }
  if (sometimes(5)) data.at(random() % data.rows, random() % data.columns) *= one_of({1e2, 1e5});

  Data view = data.view();
  std::vector<double> weights(data.rows);
  std::vector<double> trials(data.rows, one_of({3.0, 1e6}));
  std::vector<double> offsets(data.rows, one_of({0.5, -20.0}));
  for (double& weight : weights) weight = one_of({0.0, 0.25, 1.0, 40.0});
  weights[0] = 1;
  if (sometimes(5)) view.weights = weights;
  if (sometimes(6)) view.trials = trials;
  if (sometimes(6)) view.offset = offsets;

  const Compute compute{"cuda", sometimes(6) ? Precision::float64 : Precision::automatic,
                        sometimes(2) ? Kernel::gemm : Kernel::automatic};
  const bool is_small = data.rows * data.columns < 200;
  const Method method = is_small ? one_of({Method::automatic, Method::smc, Method::prior})
                                 : one_of({Method::importance_sampling, Method::importance_sampling, Method::laplace});
  const Model model = fit(view, {.prior = {one_of({PriorFamily::normal, PriorFamily::normal, PriorFamily::student_t,
                                                   PriorFamily::cauchy, PriorFamily::laplace})},
                                 .method = method,
                                 .draws = one_of({2UL, 33UL, 200UL, 601UL}),
                                 .loo = sometimes(4) && method != Method::laplace,
                                 .seed = seed,
                                 .compute = compute});

  const double farther = one_of({1.0, 1.0, 10.0, 1e4});
  for (double& cell : data.x) cell *= farther;
  const Predictor predictor(model, compute);
  const Predictions scores = predictor.predict(view, sometimes(3) ? PredictOptions{0.9, 0.3} : PredictOptions{});
  EXPECT_THAT(scores.p, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
  if (view.offset.data != nullptr || !sometimes(3)) return;
  Table table = data.table();
  for (size_t j = 0; j < data.columns; ++j) table.columns[j].name = "V" + std::to_string(j + 1);
  Totals totals{"y"};
  predictor.add_totals(table, totals);
}

TEST(CudaChecks, RaiseNoFalseAlarm) {
  LOGIS_NEED_DEVICE("cuda");
  const char* asked = std::getenv("LOGIS_SEEDS");
  const unsigned long seeds = asked == nullptr ? 40 : std::stoul(asked);
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    try {
      fit_and_predict(seed);
    } catch (const Error& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what();
    }
  }
}

TEST(CudaChecks, EveryKernelAgreesWithTheCpu) {
  LOGIS_NEED_DEVICE("cuda");
  const std::vector<KernelCheck> checks = check_gpu("cuda:0");
  EXPECT_GT(checks.size(), 20);
  for (const KernelCheck& check : checks)
    EXPECT_TRUE(check.passed()) << check.name << ": " << check.difference << check.error;
}

}  // namespace
}  // namespace logis::test
