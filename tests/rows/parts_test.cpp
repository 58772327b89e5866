#include <algorithm>
#include <numeric>

#include "host/table/cell_counts.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::HasSubstr;

/// Sorted by the outcome, so that most parts hold one class; with a level, a wild cell and missing cells in only some.
Table awkward_table(size_t rows) {
  Table table = Dataset::make(rows, 3).table();
  std::vector<size_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t r) { return table.columns[3].numbers[r]; });
  for (Column& column : table.columns) {
    const std::vector<double> before = column.numbers;
    for (size_t r = 0; r < rows; ++r) column.numbers[r] = before[order[r]];
  }
  std::vector<std::string> groups;
  std::vector<double> weights;
  for (size_t r = 0; r < rows; ++r) {
    groups.emplace_back(r + 9 > rows || r == 20 ? "late" : r % 2 == 0 ? "a" : "b");
    weights.push_back(static_cast<double>(r % 5));
  }
  std::fill_n(table.columns[0].numbers.begin(), 3, NAN);
  table.columns[1].numbers[41] = 3000;
  table.columns.insert(table.columns.end(), {text_column("g", groups), number_column("w", weights),
                                             number_column("id", {order.begin(), order.end()})});
  return table;
}

/// Each request goes to parts that are made afresh, as if their workers had died.
Parts split(const Table& table, const Compute& compute, bool streamed = false) {
  const auto ask = [table, compute](const std::string& request, const std::vector<ColumnNeed>&,
                                    const Parts::Take& take) {
    const std::array<size_t, 7> cuts{0, 3, 3, 4, table.rows / 3, table.rows - 5, table.rows};
    for (size_t index = 0; index + 1 < cuts.size(); ++index) {
      std::vector<size_t> rows(cuts.at(index + 1) - cuts.at(index));
      std::iota(rows.begin(), rows.end(), cuts.at(index));
      take(Part(take_rows(table, rows), index, compute).answer(request));
    }
  };
  return {host::names_of(table), ask, streamed};
}

using InParts = OnDevice;

TEST_P(InParts, ImportanceSamplingGivesTheInMemoryFit) {
  const Table table = awkward_table(GetParam() == "cpu" ? 20'000 : 600);
  FitOptions chosen = options(Method::importance_sampling);
  chosen.draws = 1000;
  chosen.loo = true;
  for (const TableOptions& columns :
       {TableOptions{.target = "y", .weights = "w"},
        TableOptions{.formula = "y ~ spline(x1, 3) + x3*g", .missing = Missing::indicator}}) {
    const Model whole = fit(table, columns, chosen);
    for (const bool streamed : {false, true}) {
      const Model model = fit(split(table, chosen.compute, streamed), columns, chosen);
      EXPECT_TRUE(same_posterior(model, whole, 0.002));
      EXPECT_EQ(notices_of(model), notices_of(whole));
      EXPECT_EQ(model.summary().device, whole.summary().device);
      EXPECT_NEAR(compare(std::vector{model, whole})[0].elpd_difference_se.value_or(NAN), 0, 0.01);
    }
  }
}

TEST_P(InParts, EveryOtherMethodAgreesWithinItsErrors) {
  const Table table = awkward_table(100);
  for (const Method method : {Method::automatic, Method::smc, Method::prior, Method::laplace}) {
    FitOptions chosen = options(method);
    chosen.ess = 500;
    chosen.prior = {.family = method == Method::automatic ? PriorFamily::student_t : PriorFamily::normal, .scale = 0.5};
    const TableOptions columns{.target = "y", .features = {"x1", "g"}};
    const Summary whole = fit(table, columns, chosen).summary();
    const Summary found = fit(split(table, chosen.compute), columns, chosen).summary();
    EXPECT_EQ(found.reliable, whole.reliable);
    EXPECT_NEAR(found.log_evidence, whole.log_evidence, 4 * whole.log_evidence_se.value_or(1e-9));
    EXPECT_NEAR(found.coefficients[1].mean, whole.coefficients[1].mean, 4 * whole.coefficients[1].mcse + 1e-9);
  }
}

TEST_P(InParts, MoreCoefficientsThanRows) {
  const Table table = Dataset::make(15, 20).table();
  EXPECT_TRUE(same_posterior(fit(split(table, options().compute), {.target = "y"}, options()),
                             fit(table, {.target = "y"}, options()), 0.01));
}

LOGIS_ON_BOTH_DEVICES(InParts);

TEST(Parts, AnErrorNamesTheRowOfTheWholeTable) {
  Table table = awkward_table(100);
  table.columns[2].numbers[97] = HUGE_VAL;
  EXPECT_THAT(error_of([&] { fit(split(table, {}), {.target = "y"}); }), HasSubstr("'x3' is infinite in row 98"));
  EXPECT_THAT(error_of([&] { Part(table, 0).answer("logis 0.0.0\n"); }), HasSubstr("same version"));
}

}  // namespace
}  // namespace logis::test
