#pragma once

#include <array>
#include <cmath>

#include "logis/data.hpp"
#include "logis/model.hpp"
#include "logis/options.hpp"

namespace logis {

struct PredictOptions {
  std::optional<double> interval{};  ///< The mass of a central interval for each probability, such as 0.9.
  std::optional<double> below{};     ///< Also give the posterior probability that the probability is under this.
  bool refuse_missing = false;       ///< For tables: throw at a row that cannot be scored, in place of NaN.
  bool blank_unseen_levels = false;  ///< Give such a row NaN, and not a level drawn from the fit's rows.
  LetterCase letter_case = LetterCase::automatic;  ///< In place of the fit's.
  /// Every level of these groupings, and of those nested in them, counts as one that the fit did not see.
  std::vector<std::string> new_levels{};
};

LOGIS_API void validate(const PredictOptions& options);

/// The caller's arrays, one value a row, in the same memory as the data. Those not asked for may be null.
struct PredictionBuffers {
  double* p = nullptr;
  double* sd = nullptr;
  double* lower = nullptr;
  double* upper = nullptr;
  double* p_below = nullptr;
};

struct Predictions {
  std::vector<double> p{};   ///< The posterior predictive probability; NaN for a row that cannot be scored.
  std::vector<double> sd{};  ///< Its posterior sd.
  std::vector<double> lower{};
  std::vector<double> upper{};
  std::vector<double> p_below{};
  std::vector<RowNotice> notices{};
  /// If the table has the outcome too: each row's weighted successes and failures; zero where it is missing.
  std::vector<double> successes{};
  std::vector<double> failures{};
};

/// How well predictions match outcomes, over any number of batches, in bounded memory.
class LOGIS_API Metrics {
 public:
  void add(const Predictions& predictions);

  double count() const { return successes_ + failures_; }
  double log_loss() const { return log_loss_ / count(); }
  double brier() const { return brier_ / count(); }
  double accuracy() const { return correct_ / count(); }

  /// Logits within 1e-4 of each other count as ties. NaN with one class only.
  double auc() const;

 private:
  double successes_ = 0;
  double failures_ = 0;
  double log_loss_ = 0;
  double brier_ = 0;
  double correct_ = 0;
  std::vector<std::vector<std::array<double, 2>>> histogram_;  ///< Pages of bins of the logit, made as needed.
};

/// The posterior of a group's sum of exposure x probability.
struct GroupTotal {
  std::string group;
  std::size_t rows = 0;
  double mean = 0;
  double sd = 0;
  double lower = 0;
  double upper = 0;
  double realised_lower = NAN;  ///< These also allow for the chance of the events themselves.
  double realised_upper = NAN;
  std::vector<std::string> labels{};  ///< `group`, and then those of `also_by`.
};

/// For each row, a column that moves its logit from that of an average row, and by how much.
struct Reason {
  Column column;  ///< Its name as text; missing for a row that cannot be scored, or if the model has too few.
  std::vector<double> amounts;
};

inline constexpr std::size_t kMostReasons = 100;
inline constexpr std::size_t kMostPredictedDraws = 100'000;

/// Running totals for each group and draw. Fill it with `Predictor::add_totals`.
struct Totals {
  std::string by;
  std::string exposure{};  ///< If empty, the model's trials and weights, where the table has them.

  std::vector<std::string> also_by{};
  bool is_realised = true;  ///< Whether to simulate the events too.

  struct Group {
    std::size_t rows = 0;
    std::vector<double> sums{};  ///< Empty while its rows wait.
    std::size_t index = 0;       ///< In the order of their first rows.
    std::vector<std::string> labels{};
  };
  std::map<std::string, Group> groups{};

  /// The rows of groups that are too many for memory, in a temporary file. Copies share it.
  struct Waiting;
  std::shared_ptr<Waiting> waiting{};

  /// What a reader should do with each of a table's columns.
  LOGIS_API std::vector<ColumnNeed> column_needs(const Model& model, const std::vector<std::string>& names) const;
};

/// Keeps a model's draws packed on the device between calls. Calls may run concurrently.
class LOGIS_API Predictor {
 public:
  /// With device "auto", `expected_rows` tells it how much work is coming; otherwise each call decides.
  explicit Predictor(Model model, Compute compute = {}, std::size_t expected_rows = 0);
  ~Predictor();
  Predictor(Predictor&&) noexcept;
  Predictor& operator=(Predictor&&) noexcept;

  /// The features are the model's coefficients after the intercept, in order. A row with a cell that is not finite
  /// gets NaN.
  void predict(const Data& data, const PredictionBuffers& out, const PredictOptions& options = {}) const;

  /// For data in host memory.
  Predictions predict(const Data& data, const PredictOptions& options = {}) const;

  /// Columns are matched by name.
  Predictions predict(const Table& table, const PredictOptions& options = {}) const;

  /// Each row's probability under `count` equally weighted draws that all rows share: rows x draws, row-major.
  std::vector<double> draws(const Table& table, std::size_t count, const PredictOptions& options = {}) const;

  /// The same in bounded memory: `take(first_row, values)` gets each run of rows in turn.
  void draws(const Table& table, std::size_t count, const PredictOptions& options,
             const std::function<void(std::size_t, std::span<const double>)>& take) const;

  /// The strongest reason for each row's score, then the next, and so on.
  std::vector<Reason> explain(const Table& table, std::size_t count, const PredictOptions& options = {}) const;

  /// Returns the rows that were left out.
  std::vector<RowNotice> add_totals(const Table& table, Totals& totals, const PredictOptions& options = {}) const;
  std::vector<GroupTotal> summarise(const Totals& totals, double interval = kUsualInterval) const;

  /// Where the latest call ran.
  std::string device() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace logis
