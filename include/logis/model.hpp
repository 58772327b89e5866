#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "logis/notice.hpp"
#include "logis/table.hpp"

namespace logis {

inline constexpr double kUsualInterval = 0.9;

/// In the data's own units. `lower` and `upper` bound a central interval.
struct Coefficient {
  std::string name;
  double mean = 0;
  double sd = 0;
  double mcse = 0;  ///< The Monte Carlo error of the mean.
  double lower = 0;
  double median = 0;
  double upper = 0;
  double p_positive = 0;
};

struct GroupingSize {
  std::string name;
  std::size_t levels = 0;
  std::size_t effects = 0;  ///< Of one level.
};

/// How far one level's coefficient lies from the population's, in the data's own units.
struct GroupEffect {
  std::string grouping;
  std::string level;
  std::string effect;
  double mean = 0;
  double sd = 0;
  double lower = 0;
  double upper = 0;
};

/// Leave-one-out cross-validation.
struct Loo {
  double elpd = 0;
  double se = 0;
  double effective_parameters = 0;
  double pareto_k_limit = 0;
  std::vector<std::size_t> high_k_rows{};  ///< Rows of the input, from 1, whose estimate cannot be trusted.
  /// For each row used. A row of weight w stands for w rows, each with this value.
  std::vector<double> pointwise{};
  std::vector<double> pareto_k{};
  std::vector<double> weights{};  ///< Empty if all are one.
  /// For each coefficient, a sum over its column that another order of the rows would change.
  std::vector<double> order_sums{};
};

/// Not saved with the model.
struct Seconds {
  double prepare = 0;  ///< Encoding, scaling and starting the device.
  double laplace = 0;
  double refine = 0;
  double sample = 0;
  double log_weights = 0;  ///< The part of `sample` spent summing over pairs of a draw and a row.
  double summarise = 0;
  double loo = 0;
  double total = 0;
  double checks = 0;  ///< The part of `total` that the host spent on checking a GPU's results.
};

/// One coefficient's prior, in the data's own units.
struct PriorRecord {
  std::string name;
  double location = 0;
  double scale = 0;
  double centre = 0;       ///< The value of its column at which the intercept's prior applies.
  bool is_learnt = false;  ///< Then it is normal, and a hyperparameter multiplies its scale.
};

/// What the model is.
struct Record {
  std::string formula{};
  std::string version{};  ///< Of the logis that fitted it; empty if unknown.
  std::string trials{};   ///< The columns that had these roles, if any did.
  std::string weights{};
  std::string offset{};
  bool has_survey_weights = false;
  std::string prior_family{};
  std::optional<double> prior_df{};
  std::vector<PriorRecord> priors{};
  std::vector<std::pair<std::string, std::string>> hyperpriors{};  ///< Each hyperparameter's name and distribution.
  std::map<std::string, std::vector<double>> knots{};              ///< By term, with the ends. A cut has its breaks.
  std::map<std::string, std::string> reference_levels{};
};

/// From this sensitivity, the prior has a say in the result.
inline constexpr double kSensitivityThreshold = 0.05;

/// What becomes of a coefficient or a hyperparameter if the prior is raised to a power.
struct Sensitivity {
  std::string name;
  double sensitivity = 0;
  double mean = 0;
  double mean_if_weaker = 0;    ///< At the power 0.8. NaN if the reweighted draws cannot be trusted.
  double mean_if_stronger = 0;  ///< At 1.25, likewise.
  double pareto_k_if_weaker = 0;
  double pareto_k_if_stronger = 0;
};

/// What was done and what was found. A value that does not apply is empty.
struct Summary {
  std::size_t rows = 0;
  std::size_t rows_dropped = 0;
  std::string target{};
  std::optional<std::string> positive{};
  std::optional<std::string> negative{};

  std::string method{};    ///< The one that gave the result: "is", "smc", "laplace" or "prior".
  std::string proposal{};  ///< What it started from: "laplace", "ep" or "prior".
  std::string reason{};    ///< Why that one.
  std::optional<double> df{};
  std::string device{};
  std::string kernel{};     ///< "fused" or "gemm"
  std::string precision{};  ///< "mixed", "single" or "double"
  std::uint64_t seed = 0;

  std::optional<bool> reliable{};
  std::string verdict{};          ///< One line; for an unreliable result, the cause and what to do.
  std::optional<Notice> fault{};  ///< The verdict of an unreliable result, as a notice.
  std::size_t draws = 0;
  std::optional<double> ess{};
  std::optional<double> pareto_k{};
  std::optional<double> audit_error{};  ///< The largest error of an audited log weight.

  double log_evidence = 0;
  std::optional<double> log_evidence_se{};
  double log_evidence_laplace = 0;  ///< NaN if the fit did not go by way of a mode.
  std::optional<Loo> loo{};

  std::vector<Coefficient> coefficients{};
  std::vector<Notice> notices{};
  std::optional<Seconds> seconds{};

  std::vector<Coefficient> hyperparameters{};  ///< The scales and correlations that were learnt.
  std::vector<GroupingSize> groupings{};

  double interval = kUsualInterval;          ///< The mass between each `lower` and `upper`.
  std::optional<double> observations{};      ///< What the rows stand for, by their trials and weights.
  std::vector<std::string> prior_decides{};  ///< Those whose sensitivity passes the threshold.
  std::vector<Coefficient> contrasts{};
  Record record{};
};

/// Draws x coefficients, row-major, in the data's own units.
struct Draws {
  std::vector<double> values;
  std::vector<double> weights;            ///< They sum to one.
  std::vector<double> hyperparameters{};  ///< Draws x the summary's.
  std::vector<double> group_effects{};    ///< If asked for: draws x the model's.
};

/// One coefficient's densities on a grid. `laplace` and `prior` are empty where there is none, or no closed form.
struct Marginal {
  std::vector<double> x;
  std::vector<double> posterior;
  std::vector<double> laplace;
  std::vector<double> prior{};
};

struct ModelState;

/// A fitted posterior. It holds no training rows, never changes, and is cheap to copy and safe to share.
class LOGIS_API Model {
 public:
  explicit Model(std::shared_ptr<const ModelState> state) : state_(std::move(state)) {}

  const Summary& summary() const;

  /// With another interval, and with these contrasts.
  Summary summarise(double interval, const std::vector<std::string>& contrasts = {}) const;

  /// Of arithmetic on the coefficients and hyperparameters, such as "region[north] - region[south]".
  Coefficient contrast(std::string_view text, double interval = kUsualInterval) const;

  std::vector<Sensitivity> sensitivity() const;

  Draws draws(bool with_group_effects = false) const;
  std::span<const double> weights() const;
  Marginal marginal(std::size_t coefficient) const;

  /// Resampled to equal weights, in random order. 0 asks for as many as the effective sample size.
  Draws equal_draws(std::size_t count = 0, std::uint64_t seed = 1, bool with_group_effects = false) const;

  /// By grouping, then by level. Empty for a model with no groupings.
  std::vector<GroupEffect> group_effects(double interval = kUsualInterval) const;

  /// What a reader should do with each of a table's columns before prediction. Throws if one that is needed is absent.
  std::vector<ColumnNeed> column_needs(const std::vector<std::string>& names) const;

  /// Those that held the fit's outcome, trials, weights and offset, as far as it had them.
  std::vector<std::string> role_columns() const;

  /// All the columns of the table that it was fitted to, used or not; empty if unknown.
  const std::vector<std::string>& table_columns() const;

  /// The columns that prediction needs, in that table's order.
  std::vector<std::string> columns() const;

  /// Those of them that are more than a grouping or an offset.
  std::vector<std::string> term_columns() const;

  /// Whether each coefficient after the intercept is one of those columns, as plain numbers, and there is no other.
  bool takes_plain_numbers() const;

  /// One of those columns as the model reads it: numbers, or for a category just the model's levels.
  Column values_of(const Table& table, const std::string& name) const;

  /// The reference first; empty unless the column is a category.
  std::vector<std::string> levels_of(const std::string& column) const;

  /// The reverse of `values_of`: numbers as the fit's table had them, which for percentages is as text.
  Column as_written(Column values) const;

  /// Empty if the fit had no offset.
  const std::string& offset_column() const;

  /// A copy that also holds these bytes of the caller's own, which are saved with it.
  Model with_extra(const std::string& name, std::string bytes) const;
  std::optional<std::string> extra(const std::string& name) const;

  /// Atomic: a failure leaves any existing file as it was.
  void save(const std::filesystem::path& path) const;
  static Model load(const std::filesystem::path& path);

  /// The bytes of the model file.
  std::string to_bytes() const;
  static Model from_bytes(std::string_view bytes);

  const ModelState& state() const { return *state_; }

 private:
  std::shared_ptr<const ModelState> state_;
};

/// The summary as the JSON object that `logis fit --json` prints.
LOGIS_API std::string to_json(const Summary& summary, std::optional<double> read_seconds = {}, bool odds_ratios = false,
                              Wording wording = Wording::flags);

/// The summary's record as lines of text, each with a heading. They hold the user's own names, unescaped.
LOGIS_API std::vector<std::pair<std::string, std::string>> methods_of(const Summary& summary);

/// The summary as the table that `logis fit` prints.
LOGIS_API std::string to_text(const Summary& summary, bool odds_ratios = false, Wording wording = Wording::flags);

}  // namespace logis
