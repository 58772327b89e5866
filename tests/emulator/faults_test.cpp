// A GPU that goes wrong must never give a quiet wrong answer.
#include "logis/logis.h"
#include "tests/emulator/emulator.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

/// The name of the work that goes wrong, and what the message must then say.
using Fault = std::pair<const char*, const char*>;

class CudaFault : public testing::TestWithParam<Fault> {
 protected:
  void SetUp() override {
    release_gpu_memory();  // a fault takes longer the more memory there is to search
    emulator::set_cpu_seems_slow(true);
  }

  void TearDown() override {
    emulator::set_fault("");
    emulator::set_cpu_seems_slow(false);
  }

  /// Runs `job` with the fault, on "auto" and then on "cuda", and returns the first result.
  template <class Job>
  auto despite_fault(const Job& job) {
    std::vector<std::string> notices;
    emulator::set_fault(GetParam().first);
    auto result = job(Compute{.on_fallback = [&](const Notice& notice) { notices.push_back(notice.text()); }});
    EXPECT_THAT(notices, testing::ElementsAre(HasSubstr(GetParam().second)));
    EXPECT_THAT(error_of([&] { job(Compute{"cuda"}); }, ErrorKind::machine), HasSubstr(GetParam().second));
    return result;
  }
};

const auto kNameOf = [](const auto& test) { return std::string(test.param.first); };

class CudaFaultInFit : public CudaFault {};

TEST_P(CudaFaultInFit, AutoEndsOnTheCpuAndADemandedGpuFails) {
  // A small error in the remainders matters only where they are large: with few rows.
  const Dataset data = Dataset::make(std::string_view(GetParam().second) == "a log weight" ? 40 : 700, 3);
  const auto job = [&](const Compute& compute) {
    const bool by_smc = std::string_view(GetParam().second).starts_with("a gradient") ||
                        std::string_view(GetParam().second).find("particles") != std::string_view::npos;
    const bool loo = std::string_view(GetParam().second).find("row's") != std::string_view::npos;
    return fit(
        data.view(),
        {.method = by_smc ? Method::smc : Method::importance_sampling, .draws = 1024, .loo = loo, .compute = compute});
  };
  const Model expected = job({"cpu"});
  const Model found = despite_fault(job);
  EXPECT_EQ(found.summary().device, "cpu");
  EXPECT_THAT(notices_of(found), HasSubstr(GetParam().second));
  EXPECT_TRUE(all_near(found.draws().values, expected.draws().values, 0));
  EXPECT_EQ(found.summary().log_evidence, expected.summary().log_evidence);
}

INSTANTIATE_TEST_SUITE_P(
    , CudaFaultInFit,
    testing::Values(Fault{"upload", "checksum"}, Fault{"sum_leaves", "the outcomes"},
                    Fault{"merge_childrenINS0_10ColumnSums", "a column's"}, Fault{"gather_rows", "logit"},
                    Fault{"newton_sites", "logit"}, Fault{"add_partials", "over rows"}, Fault{"gemm", "over rows"},
                    Fault{"to_log_likelihoods", "log-likelihoods"}, Fault{"fill_normals", "a random draw"},
                    Fault{"StudentRadii", "a step"}, Fault{"TaylorTerms", "a step"}, Fault{"Exponentiate", "a step"},
                    Fault{"widen", "a product of draws"}, Fault{"TallyTerm", "over draws"},
                    Fault{"sort_descending", "largest weights"}, Fault{"pack_vectors", "a log weight"},
                    Fault{"to_sides", "a log weight"}, Fault{"to_slope_changes", "a gradient"},
                    Fault{"find_parents", "particles"}, Fault{"CoMomentTerm", "particles"},
                    Fault{"rank_ratios", "a row's"}, Fault{"error", "the GPU failed"}),
    kNameOf);

class CudaFaultInPrediction : public CudaFault {};

TEST_P(CudaFaultInPrediction, AutoEndsOnTheCpuAndADemandedGpuFails) {
  const Dataset data = Dataset::make(300, 3);
  const Model model = fit(data.view(), {.draws = 512, .compute = {"cpu"}});
  Table table = data.table();
  for (size_t j = 0; j < data.columns; ++j) table.columns[j].name = names_of(model)[j + 1];
  const auto job = [&](const Compute& compute) {
    const Predictor predictor(model, compute);
    Totals totals{"y"};
    if (std::string_view(GetParam().second) == "total") predictor.add_totals(table, totals);
    const Predictions scores = predictor.predict(data.view(), {0.9, 0.5});
    std::vector<double> all;
    for (const auto* column : {&scores.p, &scores.sd, &scores.lower, &scores.upper, &scores.p_below})
      all.insert(all.end(), column->begin(), column->end());
    for (const GroupTotal& total : predictor.summarise(totals)) all.push_back(total.mean);
    EXPECT_EQ(predictor.device(), "cpu");
    return all;
  };
  EXPECT_TRUE(all_near(despite_fault(job), job({"cpu"}), 0));
}

INSTANTIATE_TEST_SUITE_P(, CudaFaultInPrediction,
                         testing::Values(Fault{"upload", "checksum"}, Fault{"direct_copy", "checksum"},
                                         Fault{"gemm", "a row's probability"},
                                         Fault{"ProbabilitySums", "a row's probability"},
                                         Fault{"finish_moments", "a row's probability"},
                                         Fault{"score_distributions", "a row's"}, Fault{"sum_segments", "total"},
                                         Fault{"merge_segments", "total"}, Fault{"error", "the GPU failed"}),
                         kNameOf);

using CudaFaultInC = CudaFault;

TEST_F(CudaFaultInC, APredictorKeepsItsNotice) {
  const Dataset data = Dataset::make(50, 2);
  const logis_data arrays{.rows = 50, .columns = 2, .features = data.x.data(), .outcome = {data.y.data()}};
  logis_model* model = nullptr;
  logis_predictor* predictor = nullptr;
  ASSERT_EQ(logis_fit(&arrays, nullptr, &model), LOGIS_OK);
  ASSERT_EQ(logis_predictor_create(model, nullptr, &predictor), LOGIS_OK);
  std::vector<double> sound(50);
  std::vector<double> despite(50);
  std::vector<double> sd(50);
  logis_predictions out{.p = sound.data(), .sd = sd.data()};
  ASSERT_EQ(logis_predict(predictor, &arrays, &out), LOGIS_OK);
  EXPECT_EQ(logis_predictor_notice(predictor), nullptr);

  emulator::set_fault("finish_moments");
  out.p = despite.data();
  ASSERT_EQ(logis_predict(predictor, &arrays, &out), LOGIS_OK);
  EXPECT_THAT(logis_predictor_notice(predictor), HasSubstr("a row's probability"));
  EXPECT_TRUE(all_near(despite, sound, 1e-4));
  logis_predictor_free(predictor);
  logis_model_free(model);
}

}  // namespace
}  // namespace logis::test
