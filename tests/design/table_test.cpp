#include <algorithm>
#include <cmath>

#include "tests/support/support.hpp"

namespace logis::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr size_t kRows = 120;
const FitOptions kQuick{.method = Method::laplace};

/// x1 and y, and one more column that cycles through these cells.
Table with(const std::string& name, const std::vector<std::string>& cycle) {
  std::vector<std::string> cells;
  for (size_t r = 0; r < kRows; ++r) cells.push_back(cycle[r % cycle.size()]);
  Table table = Dataset::make(kRows, 1).table();
  table.columns.push_back(text_column(name, cells));
  return table;
}

Model fit_y(const Table& table, TableOptions options = {}) {
  options.target = "y";
  return fit(table, options, kQuick);
}

std::vector<std::string> counting(const std::string& prefix) {
  std::vector<std::string> cells;
  for (size_t r = 0; r < kRows; ++r) cells.push_back(prefix + std::to_string(r));
  return cells;
}

TEST(Labels, EverySpellingGivesTheSameSignsAndNamesThePositiveOne) {
  const Dataset data = Dataset::make(kRows, 1);
  const Model plain = fit_y(data.table());
  const std::vector<std::array<std::string, 4>> spellings{{"false", "true", "TRUE", "true"},
                                                          {"no", "Yes", "Yes", "Yes"},
                                                          {"-1", "+1", "1", "1"},
                                                          {"1", "2", "2", "2"},
                                                          {"0.0", "1.0", " 1", "1"},
                                                          {"9", "10", "10", "10"},
                                                          {"bad", "good", "Good", "good"}};
  for (const auto& [negative, positive, variant, printed] : spellings) {
    std::vector<std::string> cells;
    for (size_t r = 0; r < kRows; ++r) cells.push_back(data.y[r] == 0 ? negative : r % 2 == 0 ? positive : variant);
    Table table = data.table();
    table.columns[1] = text_column("y", cells);
    EXPECT_TRUE(same_posterior(fit_y(table), plain, 1e-12));
    EXPECT_EQ(fit_y(table).summary().positive, printed);
    EXPECT_NEAR(fit_y(table, {.positive = negative}).summary().coefficients[1].mean,
                -plain.summary().coefficients[1].mean, 1e-9);
  }
}

TEST(Labels, OneClassNeedsPositiveAndThreeAreRefused) {
  Table table = Dataset::make(kRows, 1).table();
  table.columns[1].numbers.assign(kRows, 0);
  EXPECT_THAT(error_of([&] { fit_y(table); }), AllOf(HasSubstr("only one value"), HasSubstr("--positive")));
  EXPECT_LT(fit_y(table, {.positive = "1"}).summary().coefficients[0].mean, -3);
  table.columns[1].numbers[3] = 1;
  EXPECT_THAT(error_of([&] { fit_y(table, {.positive = "7"}); }), HasSubstr("has the values"));
  table.columns[1].numbers[8] = 2;
  EXPECT_THAT(error_of([&] { fit_y(table); }), HasSubstr("'2' (row 9)"));
}

TEST(Columns, TextGivesALevelEachButTheFirstAndOneForMissingCells) {
  const Table table = with("g", {"b", " a ", "Zed", "N/A", "b", "b", "b", "b", "a", "a", "c", ""});
  EXPECT_THAT(names_of(fit_y(table)), ElementsAre("(Intercept)", "x1", "g[a]", "g[b]", "g[c]", "g[missing]"));
  EXPECT_THAT(names_of(fit_y(table, {.references = {{"g", "b"}}})),
              ElementsAre("(Intercept)", "x1", "g[Zed]", "g[a]", "g[c]", "g[missing]"));
  const Model pooled = fit_y(table, {.pool_below = 11});
  EXPECT_THAT(names_of(pooled), ElementsAre("(Intercept)", "x1", "g[b]", "g[other]", "g[missing]"));
  const Predictions scores =
      Predictor(pooled).predict(table_of({number_column("x1", {0, 0}), text_column("g", {"new", "c"})}));
  EXPECT_EQ(scores.p.at(0), scores.p.at(1));
}

TEST(Columns, NumericCategoriesAreInNumericOrderAndKeepLeadingZeros) {
  EXPECT_THAT(names_of(fit_y(with("g", {"10", "9", "007"}), {.categorical = {"g"}})),
              ElementsAre("(Intercept)", "x1", "g[9]", "g[10]"));
  EXPECT_THAT(names_of(fit_y(with("g", {"2.0", "1.0"}), {.categorical = {"g"}})),
              ElementsAre("(Intercept)", "x1", "g[2]"));
}

TEST(Columns, WordsInMixedCaseAreOneLevelAndShortCodesAreAmbiguous) {
  EXPECT_TRUE(same_posterior(fit_y(with("g", {"male", "female", "Male", "FEMALE", "male", "female"})),
                             fit_y(with("g", {"male", "female"})), 1e-12));
  EXPECT_EQ(names_of(fit_y(with("g", {"Gen\u00e8ve", "Gene\u0300ve", "GEN\u00c8VE", "Oslo", "Oslo."}))).size(), 3);
  const Table genes = with("g", {"AA", "Aa", "aa"});
  EXPECT_THAT(error_of([&] { fit_y(genes); }), HasSubstr("--letter-case"));
  EXPECT_EQ(names_of(fit_y(genes, {.letter_case = LetterCase::keep})).size(), 4);
}

TEST(Columns, BooleansDatesAndFormattedNumbersAreNumbers) {
  const auto same = [](const std::vector<std::string>& cells, const std::vector<std::string>& numbers) {
    return same_posterior(fit_y(with("c", cells)), fit_y(with("c", numbers)), 1e-9);
  };
  EXPECT_TRUE(same({"TRUE", "false", "True"}, {"1", "0", "1"}));
  EXPECT_TRUE(same({"1970-01-02", "2024/02/29", "5 Jan 1971", "Feb 1, 1970", "1970-01-01T18:00:00+06:00"},
                   {"1", "19782", "369", "31", "0.5"}));
  EXPECT_TRUE(same({"02/01/1970", "13/01/1970", "01/02/70"}, {"1", "12", "31"}));
  EXPECT_TRUE(same({"01/02/1970", "1/13/1970 6:00 PM", "02/01/1970"}, {"1", "12.75", "31"}));
  EXPECT_TRUE(same({"$1,234.50", "(7)", "\u22123", "+2e1"}, {"1234.5", "-7", "-3", "20"}));
  EXPECT_TRUE(same({"1.234,5", "0,25", "1.000", "2 000"}, {"1234.5", "0.25", "1000", "2000"}));
}

TEST(Columns, AnAmbiguousSpellingNamesTheFlag) {
  Table dates = with("c", {"01/02/2024", "03/04/2024", "05/05/2024"});
  EXPECT_THAT(error_of([&] { fit_y(dates); }), AllOf(HasSubstr("'01/02/2024' (row 1)"), HasSubstr("--date-order")));
  dates.spelling.date_order = DateOrder::day_first;
  EXPECT_TRUE(same_posterior(fit_y(dates), fit_y(with("c", {"2024-02-01", "2024-04-03", "2024-05-05"})), 1e-12));
  const Table serial = table_of({number_column("x1", {0}), number_column("c", {45323})});
  EXPECT_THAT(error_of([&] { Predictor(fit_y(dates)).predict(serial); }), HasSubstr("dates in the fit"));
  EXPECT_THAT(error_of([] { fit_y(with("c", {"13/02/2024", "02/13/2024"})); }), HasSubstr("holds dates"));
  EXPECT_THAT(error_of([] { fit_y(with("c", {"1,234", "12"})); }), HasSubstr("--decimal"));
}

TEST(Columns, StrayTextAndInfinitiesAreErrorsThatShowThePlace) {
  std::vector<std::string> cells = counting("");
  cells[30] = "12kg";
  EXPECT_THAT(error_of([&] { fit_y(with("c", cells)); }),
              HasSubstr("column 'c' holds bare numbers, but row 31 has '12kg'"));
  cells[30] = "-Inf";
  cells[2] = "";
  EXPECT_THAT(error_of([&] { fit_y(with("c", cells)); }), HasSubstr("'c' is infinite in row 31"));
}

TEST(Columns, ConstantsRowNamesAndIdentifiersAreLeftOutUnlessNamed) {
  for (const Table& table : {with("c", {"7"}), with("c", {"a"}), with("c", {""}), with("name", counting("n")),
                             with("user_id", counting("")), with("userId", counting(""))}) {
    const Model model = fit_y(table);
    EXPECT_THAT(names_of(model), ElementsAre("(Intercept)", "x1"));
    EXPECT_THAT(notices_of(model), AllOf(HasSubstr("left out"), HasSubstr(table.columns[2].name)));
    EXPECT_EQ(model.summary().rows, kRows);
  }
  EXPECT_EQ(names_of(fit_y(with("valid", counting("")))).size(), 3);
  EXPECT_EQ(names_of(fit_y(with("id", counting("")), {.features = {"id", "x1"}})).size(), 3);
  Table numbered = with("", counting(""));
  std::swap(numbered.columns[0], numbered.columns[2]);
  EXPECT_THAT(notices_of(fit_y(numbered)), HasSubstr("row names"));
}

TEST(MissingNumbers, RowsAreDroppedAndCountedOrKeptWithAnIndicator) {
  const Table table = with("c", {"1", "2", "?", "6"});
  const Model dropped = fit_y(table);
  EXPECT_EQ(dropped.summary().rows_dropped, 30);
  EXPECT_THAT(notices_of(dropped), HasSubstr("30 rows left out: c is missing"));
  EXPECT_TRUE(std::isnan(Predictor(dropped).predict(table).p.at(2)));
  EXPECT_THAT(error_of([&] { fit_y(table, {.missing = Missing::error}); }), HasSubstr("'c' is missing in row 3"));
  EXPECT_THAT(error_of([] {
                fit_y(with("c", {"1", "", "", "2", ""}));
              }),
              AllOf(HasSubstr("'c' in 72"), HasSubstr("--missing indicator")));

  Table by_hand = with("c", {"1", "2", "3", "6"});
  by_hand.columns.push_back(with("flag", {"0", "0", "1", "0"}).columns[2]);
  const Model kept = fit_y(table, {.missing = Missing::indicator});
  EXPECT_THAT(names_of(kept), ElementsAre("(Intercept)", "x1", "c", "c[missing]"));
  EXPECT_TRUE(all_near(Predictor(kept).predict(table).p, Predictor(fit_y(by_hand)).predict(by_hand).p, 1e-6));
}

TEST(Prediction, ColumnsAreMatchedByNameAndAnUnseenLevelCanBlankOnlyItsRow) {
  const Predictor predictor(fit_y(with("g", {"a", "b"})));
  Table table = table_of({text_column("g", {"b", "zebra", "", "a"}), text_column("extra", {"", "", "", ""}),
                          number_column("x1", {1, 1, 1, 2})});
  const Predictions scores = predictor.predict(table, {.blank_unseen_levels = true});
  EXPECT_TRUE(std::isnan(scores.p.at(1)) && std::isnan(scores.p.at(2)));
  ASSERT_EQ(scores.notices.size(), 2);
  EXPECT_THAT(scores.notices[0].text(), AllOf(HasSubstr("'g'"), HasSubstr("'zebra'")));
  const std::vector<double> features{1, 1, 2, 0};
  EXPECT_TRUE(all_near(std::vector{scores.p[0], scores.p[3]},
                       predictor.predict(Data{MatrixView::row_major(features.data(), 2, 2)}).p, 0));
  EXPECT_THAT(error_of([&] { predictor.predict(table, {.refuse_missing = true}); }), HasSubstr("in row 2"));
  table.columns[2].name = "x_1";
  EXPECT_THAT(error_of([&] { predictor.predict(table); }), HasSubstr("did you mean 'x_1'"));
}

TEST(Prediction, AWideEncodingIsScoredInPartsWithTheSameResult) {
  std::vector<std::string> levels = counting("level");
  const Model model =
      fit(with("g", levels), {.formula = "y ~ factor(g) * poly(x1, 5)"}, {.method = Method::laplace, .draws = 16});
  Table many = table_of({text_column("g", levels), number_column("x1", {})});
  many.rows = 8000;
  many.columns[0].codes.clear();
  for (size_t r = 0; r < many.rows; ++r) {
    many.columns[0].codes.push_back(static_cast<std::int32_t>(r % 100));
    many.columns[1].numbers.push_back(static_cast<double>(r % 100) / 100);
  }
  const std::vector<double> p = Predictor(model).predict(many).p;
  EXPECT_TRUE(all_near(std::span(p).last(100), std::span(p).first(100), 0));
}

TEST(PriorScaling, EachRuleGivesItsPriorSd) {
  Dataset data = Dataset::make(1000, 3);
  for (size_t r = 0; r < data.rows; ++r) {
    data.at(r, 0) = r % 2 == 0 ? -1 : r % 4 == 1 ? 0 : 2;  // sd sqrt(1.5)
    data.at(r, 1) = r < 10 ? 7 : 3;
    data.at(r, 2) = r == 0 ? 1e4 : data.at(r, 0);
  }
  const auto sds = [&](PriorScaling scaling) {
    // A prior this narrow is the posterior.
    const Model model = fit(data.view(), {.prior = {.scale = 1e-9, .scaling = scaling}, .method = Method::laplace});
    const std::vector<Coefficient>& c = model.summary().coefficients;
    return std::vector{1e-9 / c[1].sd, 1e-9 / c[2].sd, 1e-9 / c[3].sd};
  };
  EXPECT_TRUE(all_near(sds(PriorScaling::automatic), std::vector{1.22536, 4.0, 1.22658}, 0, 1e-4));
  EXPECT_TRUE(all_near(sds(PriorScaling::sd), std::vector{1.22536, 0.39819, 316.23}, 0, 1e-4));
  EXPECT_TRUE(all_near(sds(PriorScaling::none), std::vector{1.0, 1.0, 1.0}, 0, 1e-4));
}

TEST(Properties, ColumnOrderRowOrderAndUnitsChangeNothingBeyondMonteCarloError) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    std::mt19937 engine(seed);
    const Dataset data = Dataset::make(50 + engine() % 300, 2 + engine() % 4, seed);
    Table table = data.table();
    table.columns.push_back(text_column("g", {"a", "b", "", "c"}));
    table.columns.back().codes.resize(table.rows);
    std::ranges::generate(table.columns.back().codes, [&] { return engine() % 4; });
    Table changed = table;
    for (Column& column : changed.columns) {
      std::shuffle(column.numbers.begin(), column.numbers.end(), std::mt19937(seed));
      std::shuffle(column.codes.begin(), column.codes.end(), std::mt19937(seed));
    }
    const double unit = std::pow(10, static_cast<int>(engine() % 13) - 6);
    for (double& value : changed.columns[0].numbers) value = (value + 40) * unit;
    std::shuffle(changed.columns.begin(), changed.columns.end(), engine);
    const TableOptions options{.formula = seed % 2 == 0 ? "y ~ ." : "y ~ . - x1 - x2 + spline(x1, 3) + rbf(x1, x2, 4)"};
    const Model a = fit(table, options);
    const Model b = fit(changed, options);
    EXPECT_NEAR(a.summary().log_evidence, b.summary().log_evidence,
                5 * std::hypot(a.summary().log_evidence_se.value_or(NAN), b.summary().log_evidence_se.value_or(NAN)));
    const Predictions first = Predictor(a).predict(table);
    for (double& value : table.columns[0].numbers) value = (value + 40) * unit;
    const Predictions second = Predictor(b).predict(table);
    for (size_t r = 0; r < table.rows; ++r) ASSERT_NEAR(first.p[r], second.p[r], 0.12 * first.sd[r]) << "seed " << seed;
  }
}

TEST(Limits, TooManyLevelsAndTooLittleMemoryAreRefusedWithTheSize) {
  Table table = Dataset::make(45'000, 1).table();
  table.columns.push_back(number_column("code", table.columns[0].numbers));
  EXPECT_THAT(error_of([&] { fit_y(table, {.categorical = {"code"}}); }), HasSubstr("45000 levels"));
  EXPECT_THAT(
      error_of([&] { fit(table, {.target = "y"}, {.draws = 100'000'000, .compute = {.memory_bytes = 1 << 30}}); },
               ErrorKind::out_of_memory),
      AllOf(HasSubstr("needs about 8.2 GiB"), HasSubstr("--memory allows 1.0 GiB")));
}

}  // namespace
}  // namespace logis::test
