// What only an emulated GPU can show at will: little memory, an old architecture, a second device.
#include "host/base/devices.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

class EmulatedCuda : public testing::Test {
 protected:
  void TearDown() override {
    emulator::set_memory_bytes(emulator::kDefaultMemoryBytes);
    release_gpu_memory();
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
  release_gpu_memory();
  emulator::set_memory_bytes(size_t{8} << 20U);
  EXPECT_TRUE(fit(data_.view(), options_).to_bytes() == roomy.to_bytes());
  for (const size_t bytes : {100, 200'000, 500'000}) {
    release_gpu_memory();
    EXPECT_EQ(emulator::allocated_bytes(), 0);
    emulator::set_memory_bytes(bytes);
    EXPECT_THAT(error_of([&] { fit(data_.view(), options_); }, ErrorKind::out_of_memory), HasSubstr("out of memory"));
  }
  emulator::set_memory_bytes(emulator::kDefaultMemoryBytes);
  EXPECT_TRUE(fit(data_.view(), options_).to_bytes() == roomy.to_bytes());
}

TEST_F(EmulatedCuda, AutoKeepsASmallJobOnTheCpuAndSendsALargeOneToTheGpu) {
  options_.compute = {.device = "auto", .threads = 1};
  const Model model = fit(data_.view(), options_);
  EXPECT_EQ(model.summary().device, "cpu");
  const Predictor predictor(model, options_.compute, 1'000'000'000);
  predictor.predict(data_.view());
  EXPECT_EQ(predictor.device(), "cuda:0");

  release_gpu_memory();
  emulator::set_memory_bytes(1000);
  const Predictor crowded(model, options_.compute, 1'000'000'000);
  crowded.predict(data_.view());
  EXPECT_EQ(crowded.device(), "cpu");
}

TEST_F(EmulatedCuda, AutoKeepsWorkInDoubleOffACardThatIsSlowAtIt) {
  const host::Work work{.pairs = 1e12, .width = 50};
  host::make_backend({}, 0);
  emulator::set_first_device_usable(false);
  EXPECT_EQ(host::choose_device({.threads = 16}, work), 1);
  EXPECT_EQ(host::choose_device({.precision = Precision::float64, .threads = 16}, work), host::kCpu);
  emulator::set_first_device_usable(true);
  EXPECT_EQ(host::choose_device({.precision = Precision::float64, .threads = 16}, work), 0);
}

TEST_F(EmulatedCuda, AWarmJobAllocatesNothingAndPredictorsPinNothing) {
  const Model model = fit(data_.view(), options_);
  const Predictor first(model, options_.compute);
  first.predict(data_.view());
  fit(data_.view(), options_);
  const emulator::Counts before = emulator::counts();
  fit(data_.view(), options_);
  first.predict(data_.view());
  EXPECT_EQ(emulator::counts().allocations, before.allocations);
  const Predictor second(model, options_.compute);
  second.predict(data_.view());
  EXPECT_EQ(emulator::counts().pinned_bytes, before.pinned_bytes);
  release_gpu_memory();
  EXPECT_EQ(emulator::counts().pinned_bytes, 0);
  EXPECT_EQ(first.predict(data_.view()).p, second.predict(data_.view()).p);
}

}  // namespace
}  // namespace logis::test
