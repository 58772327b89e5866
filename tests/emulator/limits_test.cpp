// What only an emulated GPU can show at will: little memory, an old architecture, a second device.
#include "tests/emulator/emulator.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

class EmulatedCuda : public testing::Test {
 protected:
  void TearDown() override {
    emulator::set_memory_bytes(emulator::kDefaultMemoryBytes);
    EXPECT_EQ(emulator::allocated_bytes(), 0);
  }

  const Dataset data_ = Dataset::make(3000, 6);
  FitOptions options_{.draws = 512, .compute = {"cuda"}};
};

TEST_F(EmulatedCuda, AGpuWithoutTheInstructionTakesCublasAndTheCallersDeviceIsRestored) {
  options_.compute = {.device = "cuda:1", .kernel = Kernel::fused};
  const Model model = fit(data_.view(), options_);
  EXPECT_EQ(model.summary().device, "cuda:1");
  EXPECT_EQ(model.summary().kernel, "gemm");
  EXPECT_THAT(notices_of(model), HasSubstr("cuBLAS did the work"));
  EXPECT_EQ(Predictor(model, options_.compute).predict(data_.view()).p.size(), data_.rows);
  EXPECT_EQ(emulator::current_device(), 0);
}

TEST_F(EmulatedCuda, LittleMemoryGivesTheSameAnswerAndNoneGivesAnErrorToRecoverFrom) {
  const Model roomy = fit(data_.view(), options_);
  emulator::set_memory_bytes(size_t{8} << 20U);
  EXPECT_EQ(fit(data_.view(), options_).to_bytes(), roomy.to_bytes());
  for (const size_t bytes : {100, 200'000, 500'000}) {
    emulator::set_memory_bytes(bytes);
    EXPECT_THAT(error_of([&] { fit(data_.view(), options_); }, ErrorKind::out_of_memory), HasSubstr("out of memory"));
    EXPECT_EQ(emulator::allocated_bytes(), 0);
  }
  emulator::set_memory_bytes(emulator::kDefaultMemoryBytes);
  EXPECT_EQ(fit(data_.view(), options_).to_bytes(), roomy.to_bytes());
}

TEST_F(EmulatedCuda, AutoKeepsASmallJobOnTheCpuAndSendsALargeOneToTheGpu) {
  options_.compute = {.device = "auto", .threads = 1};
  const Model model = fit(data_.view(), options_);
  EXPECT_EQ(model.summary().device, "cpu");
  const Predictor predictor(model, options_.compute, 1'000'000'000);
  predictor.predict(data_.view());
  EXPECT_EQ(predictor.device(), "cuda:0");

  emulator::set_memory_bytes(1000);
  const Predictor crowded(model, options_.compute, 1'000'000'000);
  crowded.predict(data_.view());
  EXPECT_EQ(crowded.device(), "cpu");
}

}  // namespace
}  // namespace logis::test
