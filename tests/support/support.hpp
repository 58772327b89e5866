// Seeded data, devices, and a comparison that NaN cannot pass.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "logis/logis.hpp"

/// Skips the test, visibly, if the device is a GPU and there is none; with LOGIS_REQUIRE_GPU set, fails it instead.
#define LOGIS_NEED_DEVICE(name)                                                   \
  do {                                                                            \
    const std::string problem = ::logis::test::problem_with(name);                \
    ASSERT_TRUE(problem.empty() || !::logis::test::gpu_is_required()) << problem; \
    if (!problem.empty()) GTEST_SKIP() << "no GPU: " << problem;                  \
  } while (false)

namespace logis::test {

std::string problem_with(std::string_view device);
bool gpu_is_required();

/// Runs a test on "cpu" and on "cuda".
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { LOGIS_NEED_DEVICE(GetParam()); }
  static FitOptions options(Method method = Method::automatic) { return {.method = method, .compute = {GetParam()}}; }
};

#define LOGIS_ON_BOTH_DEVICES(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cpu", "cuda"), [](const auto& test) { return test.param; })

/// Row-major features, and 0/1 outcomes that follow a logistic model.
struct Dataset {
  size_t rows = 0;
  size_t columns = 0;
  std::vector<double> x{};
  std::vector<double> y{};

  /// Normal features that share `correlation` of their variance; the logit's sd is about `signal`.
  static Dataset make(size_t rows, size_t columns, unsigned seed = 1, double signal = 1.5, double correlation = 0.3);

  double& at(size_t row, size_t column) { return x[row * columns + column]; }
  Data view() const { return {MatrixView::row_major(x.data(), rows, columns), y}; }

  /// With the columns x1, x2, ... and y.
  Table table() const;
};

Column text_column(const std::string& name, const std::vector<std::string>& cells);
Column number_column(const std::string& name, std::vector<double> cells);
Table table_of(std::vector<Column> columns);

std::vector<std::string> names_of(const Model& model);
std::string notices_of(const Model& model);

/// The message of the error that `action` throws, which must be of this kind.
std::string error_of(const std::function<void()>& action, ErrorKind kind = ErrorKind::bad_input);

testing::AssertionResult all_near(std::span<const double> actual, std::span<const double> expected, double absolute,
                                  double relative = 0);

/// Means within `tolerance` sds, and sds and the log evidence within `tolerance`.
testing::AssertionResult same_posterior(const Model& a, const Model& b, double tolerance);

}  // namespace logis::test
