#include "host/base/algebra.hpp"
#include "logis/logis.h"
#include "tests/support/arrow.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

std::string complaint_about(const std::vector<std::pair<std::string, std::string>>& settings) {
  return error_of([&] {
    NamedOptions options;
    for (const auto& [name, value] : settings) options.set(name, value);
    options.validate();
  });
}

TEST(Options, ADeclaredDefaultChangesNothing) {
  NamedOptions options;
  for (const OptionInfo& info : option_list()) {
    if (!info.default_value.empty()) options.set(info.name, info.default_value);
  }
  EXPECT_GT(options.given.size(), 10);
  EXPECT_TRUE(options.columns == TableOptions{});
  const Dataset data = Dataset::make(60, 2);
  EXPECT_EQ(fit(data.view(), options.fit).to_bytes(), fit(data.view()).to_bytes());
}

TEST(Options, OneThatWouldHaveNoEffectIsRefused) {
  EXPECT_EQ(complaint_about({{"prior-df", "7"}}), "--prior-df needs --prior student-t");
  EXPECT_EQ(complaint_about({{"ess", "100"}, {"draws", "100"}}), "--ess cannot be combined with --draws");
  EXPECT_EQ(complaint_about({{"df", "5"}, {"method", "smc"}}), "--df needs --method auto or --method is");
  EXPECT_THAT(complaint_about({{"intercept_scale", "1"}, {"no_intercept", "true"}}),
              testing::HasSubstr("--no-intercept"));
  EXPECT_EQ(error_of([] { validate(FitOptions{.prior = {.df = 3}}); }), "--prior-df needs --prior student-t");
}

TEST(Options, ARangeHoldsHoweverTheOptionIsSet) {
  EXPECT_THAT(complaint_about({{"prior-scale", "nan"}}), testing::HasSubstr("--prior-scale must be from 1e-12"));
  EXPECT_EQ(complaint_about({{"pool-below", "-1"}}), "--pool-below must be at least 0, not -1");
  EXPECT_EQ(complaint_about({{"draws", "0"}}), error_of([] { validate(FitOptions{.draws = 0}); }));
}

TEST(Options, InCThoseForTablesNeedATable) {
  const Dataset data = Dataset::make(80, 2);
  const logis_data arrays{.rows = 80, .columns = 2, .features = data.x.data(), .outcome = {data.y.data()}};
  const Table table = data.table();
  ArrowBatch batch(table);
  logis_options* options = nullptr;
  logis_model* model = nullptr;
  logis_predictor* predictor = nullptr;
  ASSERT_EQ(logis_options_create(&options), LOGIS_OK);
  ASSERT_EQ(logis_options_set(options, "formula", "y ~ x1 * x2"), LOGIS_OK);
  EXPECT_EQ(logis_fit(&arrays, options, &model), LOGIS_BAD_INPUT);
  EXPECT_THAT(logis_last_error(), testing::HasSubstr("logis_fit_table"));

  std::vector<double> p(80);
  std::vector<double> sd(80);
  const logis_predictions out{.p = p.data(), .sd = sd.data()};
  ASSERT_EQ(logis_fit_table(&batch.stream, options, &model), LOGIS_OK);
  ASSERT_EQ(logis_predictor_create(model, options, &predictor), LOGIS_OK);
  ASSERT_EQ(logis_predict_table(predictor, &batch.schema, &batch.array, &out), LOGIS_OK);
  EXPECT_TRUE(all_near(p, Predictor(fit(table, {.formula = "y ~ x1 * x2"})).predict(table).p, 0));
  logis_predictor_free(predictor);
  logis_model_free(model);
  logis_options_free(options);
}

TEST(CApi, AMultilevelModelGivesItsScalesItsLevelsAndTheirDraws) {
  Table table{60, {{"g", ColumnType::number}, {"y", ColumnType::number}}};
  for (size_t r = 0; r < table.rows; ++r) {
    table.columns[0].numbers.push_back(static_cast<double>(r % 3));
    table.columns[1].numbers.push_back(r % 3 == 2 || r % 5 == 0 ? 1 : 0);
  }
  ArrowBatch batch(table);
  logis_options* options = nullptr;
  logis_model* model = nullptr;
  ASSERT_EQ(logis_options_create(&options), LOGIS_OK);
  ASSERT_EQ(logis_options_set(options, "formula", "y ~ (1 | g)"), LOGIS_OK);
  ASSERT_EQ(logis_fit_table(&batch.stream, options, &model), LOGIS_OK);
  logis_diagnostics found{};
  logis_coefficient sd{};
  logis_group_effect last{};
  ASSERT_EQ(logis_model_diagnostics(model, &found), LOGIS_OK);
  ASSERT_EQ(logis_model_hyperparameter(model, found.hyperparameters - 1, &sd), LOGIS_OK);
  ASSERT_EQ(logis_model_group_effect(model, found.group_effects - 1, &last), LOGIS_OK);
  EXPECT_STREQ(sd.name, "sd((Intercept) | g)");
  EXPECT_STREQ(last.level, "2");
  host::Vector sds(found.draws);
  host::Matrix effects(found.group_effects, found.draws);
  ASSERT_EQ(logis_model_multilevel_draws(model, sds.data(), effects.data()), LOGIS_OK);
  EXPECT_NEAR(sds.mean(), sd.mean, 0.05 * sd.sd);
  EXPECT_NEAR(effects.row(2).mean(), last.mean, 1e-9);

  logis_predictor* predictor = nullptr;
  std::vector<double> p(table.rows);
  std::vector<double> spread(table.rows);
  const std::array<const char*, 2> new_levels{"g", nullptr};
  const logis_predictions out{.p = p.data(), .sd = spread.data(), .new_levels = new_levels.data()};
  ASSERT_EQ(logis_predictor_create(model, nullptr, &predictor), LOGIS_OK);
  ASSERT_EQ(logis_predict_table(predictor, &batch.schema, &batch.array, &out), LOGIS_OK);
  EXPECT_NEAR(p[0], p[2], 0.03);
  logis_predictor_free(predictor);
  logis_model_free(model);
  logis_options_free(options);
}

TEST(CApi, EffectsAndDrawsAreThoseOfCpp) {
  const Table table = Dataset::make(80, 2).table();
  const Model expected = fit(table, {.target = "y"});
  ArrowBatch batch(table);
  logis_options* options = nullptr;
  logis_model* model = nullptr;
  ASSERT_EQ(logis_options_create(&options), LOGIS_OK);
  ASSERT_EQ(logis_options_set(options, "target", "y"), LOGIS_OK);
  ASSERT_EQ(logis_fit_table(&batch.stream, options, &model), LOGIS_OK);

  logis_effects* effects = nullptr;
  const std::array<const char*, 3> misspelt{"off", "x1", nullptr};
  EXPECT_EQ(logis_effects_create(model, misspelt.data(), nullptr, &effects), LOGIS_BAD_INPUT);
  const std::array<const char*, 9> questions{"of", "x1", "at", "x2=-1", "at", "x2=1", "by", "y", nullptr};
  ASSERT_EQ(logis_effects_create(model, questions.data(), nullptr, &effects), LOGIS_OK);
  size_t count = 1;
  ASSERT_EQ(logis_effects_add(effects, &batch.schema, &batch.array, &count), LOGIS_OK);
  EXPECT_EQ(count, 0);
  const logis_effect* found = nullptr;
  ASSERT_EQ(logis_effects_results(effects, &found, &count), LOGIS_OK);
  Effects in_cpp(expected, {.of = {"x1"}, .at = {{"x2", {"-1", "1"}}}, .by = {"y"}});
  in_cpp.add(table);
  ASSERT_EQ(count, 6);
  for (const Effect& each : in_cpp.results()) {
    EXPECT_EQ(found->group[0] + std::string(found->column) + found->contrast,
              each.group[0] + each.column + each.contrast);
    EXPECT_EQ(found->group[1], nullptr);
    EXPECT_EQ(found++->mean, each.mean);
  }

  logis_predictor* predictor = nullptr;
  std::vector<double> draws(table.rows * 3);
  ASSERT_EQ(logis_predictor_create(model, nullptr, &predictor), LOGIS_OK);
  ASSERT_EQ(logis_predict_draws(predictor, &batch.schema, &batch.array, 3, draws.data()), LOGIS_OK);
  EXPECT_TRUE(all_near(draws, Predictor(expected).draws(table, 3), 0));
  logis_predictor_free(predictor);
  logis_effects_free(effects);
  logis_model_free(model);
  logis_options_free(options);
}

}  // namespace
}  // namespace logis::test
