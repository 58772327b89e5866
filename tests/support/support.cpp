#include "tests/support/support.hpp"

#include <cmath>

namespace logis::test {

std::string problem_with(std::string_view device) { return device.starts_with("cuda") ? devices().at(1).problem : ""; }

bool gpu_is_required() { return std::getenv("LOGIS_REQUIRE_GPU") != nullptr; }

Dataset Dataset::make(size_t rows, size_t columns, unsigned seed, double signal, double correlation) {
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  std::vector<double> slopes(columns);
  for (double& slope : slopes)
    slope = (normal(engine) > 0 ? signal : -signal) / std::sqrt(static_cast<double>(columns));
  Dataset data{rows, columns};
  for (size_t r = 0; r < rows; ++r) {
    const double shared = std::sqrt(correlation) * normal(engine);
    double logit = -0.4;
    for (const double slope : slopes)
      logit += slope * data.x.emplace_back(shared + std::sqrt(1 - correlation) * normal(engine));
    data.y.push_back(std::bernoulli_distribution(1 / (1 + std::exp(-logit)))(engine) ? 1 : 0);
  }
  return data;
}

Table Dataset::table() const {
  Table table{rows};
  for (size_t j = 0; j < columns; ++j) {
    Column& column = table.columns.emplace_back(Column{"x" + std::to_string(j + 1)});
    for (size_t r = 0; r < rows; ++r) column.numbers.push_back(x[r * columns + j]);
  }
  table.columns.push_back(number_column("y", y));
  return table;
}

Column text_column(const std::string& name, const std::vector<std::string>& cells) {
  Column column{name, ColumnType::text, {}, {}, cells};
  for (size_t r = 0; r < cells.size(); ++r) column.codes.push_back(static_cast<std::int32_t>(r));
  return column;
}

Column number_column(const std::string& name, std::vector<double> cells) {
  return {name, ColumnType::number, std::move(cells)};
}

Table table_of(std::vector<Column> columns) {
  return {columns.at(0).numbers.size() + columns[0].codes.size(), std::move(columns)};
}

std::vector<std::string> names_of(const Model& model) {
  std::vector<std::string> names;
  for (const Coefficient& coefficient : model.summary().coefficients) names.push_back(coefficient.name);
  return names;
}

std::string notices_of(const Model& model) {
  std::string all;
  for (const Notice& notice : model.summary().notices) all += notice.text() + "\n";
  return all;
}

std::string error_of(const std::function<void()>& action, ErrorKind kind) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

testing::AssertionResult all_near(std::span<const double> actual, std::span<const double> expected, double absolute,
                                  double relative) {
  if (actual.size() != expected.size() || actual.empty())
    return testing::AssertionFailure() << actual.size() << " values for " << expected.size();
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!(std::fabs(actual[i] - expected[i]) <= absolute + relative * std::fabs(expected[i]))) {
      return testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_posterior(const Model& a, const Model& b, double tolerance) {
  const std::vector<Coefficient>& first = a.summary().coefficients;
  if (first.size() != b.summary().coefficients.size())
    return testing::AssertionFailure() << "the numbers of coefficients differ";
  std::vector<double> gaps{a.summary().log_evidence - b.summary().log_evidence};
  for (size_t j = 0; j < first.size(); ++j) {
    const Coefficient& other = b.summary().coefficients[j];
    gaps.insert(gaps.end(), {(first[j].mean - other.mean) / other.sd, first[j].sd / other.sd - 1});
  }
  return all_near(gaps, std::vector<double>(gaps.size()), tolerance) << " (the evidence, then each mean and sd)";
}

}  // namespace logis::test
