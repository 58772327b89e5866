#include <cmath>

#include "host/design/feature_maps.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Table example() {
  Table table = Dataset::make(200, 2).table();
  std::vector<std::string> groups;
  std::vector<double> sizes;
  for (size_t r = 0; r < table.rows; ++r) {
    groups.emplace_back(1, "abc"[r % 3]);
    sizes.push_back(static_cast<double>(1 + r % 2));
  }
  table.columns.push_back(text_column("g", groups));
  table.columns.push_back(number_column("odd name", sizes));
  return table;
}

Model fit_formula(const std::string& formula, const Table& table = example()) {
  return fit(table, {.formula = formula}, {.method = Method::laplace});
}

std::string columns(const std::string& formula) {
  std::string all;
  for (const std::string& name : names_of(fit_formula(formula))) all += (all.empty() ? "" : " | ") + name;
  return all;
}

TEST(Formula, OperatorsExpandAsInR) {
  EXPECT_EQ(columns("y ~ ."), "(Intercept) | x1 | x2 | g[b] | g[c] | odd name");
  EXPECT_EQ(columns("y~x1*g"), "(Intercept) | x1 | g[b] | g[c] | x1:g[b] | x1:g[c]");
  EXPECT_EQ(columns("y ~ x1:g + x2"), "(Intercept) | x2 | x1:g[a] | x1:g[b] | x1:g[c]");
  EXPECT_EQ(columns("y ~ 0 + g + x1"), "g[a] | g[b] | g[c] | x1");
  EXPECT_EQ(columns("y ~ . - g - `odd name` - 1"), "x1 | x2");
  EXPECT_EQ(columns("y ~ (x1 + x2 + `odd name`)^2 - x2:x1 + x1"),
            "(Intercept) | x1 | x2 | odd name | x1:odd name | x2:odd name");
  EXPECT_EQ(columns("y ~ 1"), "(Intercept)");
  EXPECT_EQ(columns("y ~ factor(`odd name`) + log(sqrt(`odd name`))"),
            "(Intercept) | odd name[2] | log(sqrt(odd name))");
  EXPECT_THAT(names_of(fit_formula("y ~ 0 + poly(x1, x2, degree = 2)")),
              ElementsAre("poly(x1, x2, 2)[1.0]", "poly(x1, x2, 2)[0.1]", "poly(x1, x2, 2)[2.0]",
                          "poly(x1, x2, 2)[1.1]", "poly(x1, x2, 2)[0.2]"));
}

TEST(Formula, ItsTargetIsKnownBeforeAnyColumnIs) {
  EXPECT_EQ(formula_target(" `a ~ b` ~ x"), "a ~ b");
  EXPECT_EQ(formula_target("~ x"), "");
  EXPECT_EQ(formula_target(""), "");
}

TEST(Formula, AnInteractionIsTheProductOfItsColumns) {
  Table table = example();
  Column product = number_column("product", table.columns[0].numbers);
  for (size_t r = 0; r < table.rows; ++r) product.numbers[r] *= std::log(table.columns[4].numbers[r]);
  table.columns.push_back(product);
  EXPECT_TRUE(same_posterior(fit_formula("y ~ x1:log(`odd name`)", table), fit_formula("y ~ product", table), 1e-12));
}

TEST(Formula, MistakesAreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"y ~ x1 +", "character 9"},
      {"y x1", "'~'"},
      {"y ~ x11", "did you mean 'x1'"},
      {"y ~ tanh(x1)", "'tanh()'"},
      {"y ~ poly(x1)", "the size"},
      {"y ~ x1^2", "poly("},
      {"y ~ poly(g, 2)", "holds categories"},
      {"y ~ log(x1)", "too small or too large for 'log(x1)'"},
      {"y ~ poly(`odd name`, 2)", "more distinct values"},
      {"y ~ 0", "no coefficients"},
      {"y ~ x1 + y", "cannot also be a feature"},
      {"y ~ " + std::string(99, '('), "nests"},
      {"y ~ spline(x1, 101)", "from 1 to 100"},
      {"y ~ poly(x1, x2, 13)", "104 columns"},
      {"y ~ spline(x1, 100):spline(x2, 100):poly(x1, 3)", "30001 coefficients"}};
  for (const auto& each : cases) EXPECT_THAT(error_of([&] { fit_formula(each.first); }), HasSubstr(each.second));
}

TEST(Formula, WhatWasLearntIsReusedInPredictionAndSurvivesTheFile) {
  const Table table = example();
  const Model model = fit_formula("y ~ poly(x1, 3):g + spline(x2, 4) + rbf(x1, x2, 5)");
  const Table one = table_of({text_column("g", {"b"}), number_column("x2", {table.columns[1].numbers[1]}),
                              number_column("x1", {table.columns[0].numbers[1]})});
  EXPECT_NEAR(Predictor(Model::from_bytes(model.to_bytes())).predict(one).p.at(0),
              Predictor(model).predict(table).p.at(1), 1e-9);
}

std::vector<std::vector<double>> learn_and_apply(host::BasisKind kind, size_t size, const std::vector<double>& x,
                                                 const std::vector<double>& at) {
  host::Basis basis{kind, "map", {{}}, size};
  host::learn_map(basis, {x}, std::vector<double>(x.size(), 1));
  return host::apply_map(basis, {at});
}

// From R: predict(poly(x, 3), at) * sqrt(7), and splinefun(c(1, 2.5, 6, 13), c(0, 1, 0, 0), "natural")(at).
TEST(FeatureMaps, MatchR) {
  const std::vector<double> x{1, 2, 2.5, 4, 6, 7, 13};
  const std::vector<double> at{-1, 2, 5, 15};
  EXPECT_TRUE(all_near(learn_and_apply(host::BasisKind::poly, 3, x, at).at(2),
                       std::vector{-9.2394889231, 0.4389133370, 0.7527553044, 9.2392600349}, 1e-8));
  EXPECT_TRUE(all_near(learn_and_apply(host::BasisKind::spline, 3, x, at).at(0),
                       std::vector{-1.6519174041, 0.7551622419, 0.4928919735, 0.4382638011}, 1e-8));
}

TEST(FeatureMaps, RadialBumpsSitOnTheClusters) {
  const auto bumps = learn_and_apply(host::BasisKind::rbf, 2, {-5.1, -4.9, 4.9, 5.1}, {-5, 5});
  EXPECT_NEAR(std::max(bumps[0][0], bumps[1][0]), 1, 1e-3);
  EXPECT_NEAR(std::min(bumps[0][0], bumps[1][0]), std::exp(-0.5), 1e-3);
  EXPECT_NEAR(bumps[0][0], bumps[1][1], 1e-3);
}

}  // namespace
}  // namespace logis::test
