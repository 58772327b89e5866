// Data that are already on the GPU. Built only with the CUDA toolkit.
#include <cuda_runtime_api.h>

#include <cmath>

#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

class CudaMemory : public testing::Test {
 protected:
  void SetUp() override {
    LOGIS_NEED_DEVICE("cuda");
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess);
  }

  void TearDown() override {
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }

  /// The copies are queued on the caller's stream, and not waited for.
  Data upload(const Dataset& data) {
    for (const std::vector<double>* values : {&data.x, &data.y}) {
      double* array = arrays_.emplace_back(make_device_array(0, values->size())).get();
      cudaMemcpyAsync(array, values->data(), values->size() * sizeof(double), cudaMemcpyHostToDevice, stream_);
    }
    return {.features = MatrixView::row_major(arrays_[arrays_.size() - 2].get(), data.rows, data.columns),
            .outcome = {arrays_.back().get(), data.rows},
            .memory = Memory::device,
            .stream = stream_};
  }

  std::vector<double> download(const double* values, size_t count) const {
    std::vector<double> copy(count);
    cudaMemcpyAsync(copy.data(), values, count * sizeof(double), cudaMemcpyDeviceToHost, stream_);
    cudaStreamSynchronize(stream_);
    return copy;
  }

 private:
  cudaStream_t stream_ = nullptr;
  std::vector<std::shared_ptr<double>> arrays_;
};

TEST_F(CudaMemory, FitAndPredictionMatchThoseFromTheHost) {
  for (Dataset data : {Dataset::make(1500, 5), Dataset::make(10, 14)}) {
    data.at(3, 2) = 1e4;
    const FitOptions options{.method = Method::importance_sampling, .draws = 600, .loo = true};
    const Model model = fit(upload(data), options);
    const Model from_host = fit(data.view(), options);
    EXPECT_EQ(model.summary().device, "cuda:0");
    EXPECT_TRUE(same_posterior(model, from_host, 0.02));
    EXPECT_EQ(notices_of(model).substr(0, 40), notices_of(from_host).substr(0, 40));
    EXPECT_EQ(compare(std::vector{model, from_host}).size(), 2);

    const std::shared_ptr<double> memory = make_device_array(0, 4 * data.rows);
    double* out = memory.get();
    const Predictor predictor(model);
    predictor.predict(upload(data), {out, out + data.rows, out + 2 * data.rows, out + 3 * data.rows}, {0.9});
    const Predictions expected = Predictor(model, {"cuda"}).predict(data.view(), {0.9});
    EXPECT_TRUE(all_near(download(out, data.rows), expected.p, 1e-12));
    EXPECT_TRUE(all_near(download(out + 3 * data.rows, data.rows), expected.upper, 1e-12));
  }
}

TEST_F(CudaMemory, MistakesAreNamed) {
  Dataset data = Dataset::make(700, 2);
  EXPECT_THAT(error_of([&] { fit(upload(data), {.compute = {"cpu"}}); }), HasSubstr("the data are on cuda:0"));
  Data mislabelled = data.view();
  mislabelled.memory = Memory::device;
  EXPECT_THAT(error_of([&] { fit(mislabelled); }), HasSubstr("no GPU holds them"));
  data.at(600, 1) = HUGE_VAL;
  EXPECT_THAT(error_of([&] { fit(upload(data)); }), HasSubstr("in row 601, 'V2' is inf"));
}

}  // namespace
}  // namespace logis::test
