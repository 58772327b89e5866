// How a table's columns become a model's coefficients. It is learnt in the fit, saved, and reused in prediction.
#pragma once

#include <string>
#include <vector>

#include "host/design/expression.hpp"
#include "host/table/reading.hpp"

namespace logis::host {

/// How a column of numbers was spread over the fit's rows.
struct NumberRange {
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  double sd = 0;
  bool has_inner_value = false;

  bool is_known() const { return min <= max; }
};

/// One reading of one column.
struct Variable {
  std::string column;
  ColumnType type = ColumnType::number;  ///< `text` stands for categories.
  double mean = 0;                       ///< Stands in for a missing number under Missing::indicator.
  std::vector<std::string> levels{};     ///< The first is the reference.
  int missing_level = -1;
  int other_level = -1;  ///< Takes pooled and unseen levels.
  LetterCase letter_case = LetterCase::automatic;
  std::vector<double> shares{};  ///< Of the fit's rows, for each level. If empty, they count as equal.
  NumberRange range{};
};

/// A variable, or an expression that starts from it and may read others.
struct Input {
  size_t variable = 0;
  Expression expression{};  ///< Empty for the variable as it is.
};

enum class BasisKind { plain, levels, is_missing, poly, spline, rbf, smooth, ns, bs, cut };

/// Some columns computed from some variables.
struct Basis {
  BasisKind kind = BasisKind::plain;
  std::string label;
  std::vector<Input> inputs;
  size_t size = 0;                   ///< The degree, the degrees of freedom or the number of centres.
  std::vector<double> parameters{};  ///< See feature_maps.hpp.
};

struct Factor {
  size_t basis = 0;
  bool all_levels = false;  ///< The reference level, or a boolean's false, gets a column too.
  double centre = 0;        ///< Taken from a number before it enters a product.
};

/// Every product of one column from each factor.
using Term = std::vector<Factor>;

/// The effects that one `(... | g)` gives each level.
struct VaryingPart {
  bool intercept = true;
  bool is_correlated = true;
  std::vector<Term> terms{};
};

struct Grouping {
  std::vector<std::string> columns;
  std::vector<VaryingPart> parts{};
  std::vector<std::string> levels{};  ///< See groupings.hpp.
  bool keeps_na = false;              ///< As a label.
  /// During a fit, the variable that it stands for. It then has that one's levels, and the first has no effect.
  std::optional<size_t> category{};

  std::string name() const;
};

struct Outcome {
  std::string column{};
  std::string positive{};  ///< Empty if the column counts successes.
  std::string negative{};  ///< Empty if the fit saw none.
  std::string trials{};
  std::string weights{};
  std::string offset{};
  std::vector<DerivedColumn> derived{};  ///< If the outcome, and then its trials, are computed.
  bool has_survey_weights = false;
  double weight_scale = 1;  ///< What makes frequencies of those.

  /// The table's own columns behind the outcome, its trials and its weights.
  std::vector<std::string> source_columns() const;
};

struct Encoding {
  bool intercept = true;
  bool impute = false;
  Outcome outcome{};
  std::vector<Variable> variables{};
  std::vector<Basis> bases{};
  std::vector<Term> terms{};
  std::map<std::string, Notation> notations{};  ///< By column, for those that are not categories.
  std::optional<std::vector<std::string>> missing_markers{};
  std::vector<std::string> table_columns{};  ///< All those of the fit's table, used or not; empty if unknown.
  std::vector<Grouping> groupings{};
  std::vector<size_t> offsets{};  ///< Bases that are added to the logit.

  /// For an array's columns, as they are.
  static Encoding of_numbers(const std::vector<std::string>& names, bool intercept);

  /// In double, so that a wild product of factors cannot wrap.
  double width(const Factor& factor) const;
  double width(const Term& term) const;
  double coefficient_count() const;

  /// Of a term, or for the number of terms the end.
  size_t first_coefficient(size_t term) const;

  /// A category's or a cut's, or two for a boolean; otherwise zero.
  size_t level_count(const Basis& basis) const;

  /// They all differ, and only the intercept has its name.
  std::vector<std::string> coefficient_names() const;

  /// One level's, part by part.
  std::vector<std::string> effect_names(const Grouping& grouping) const;
  size_t effect_count(const VaryingPart& part) const;
  size_t effect_count(const Grouping& grouping) const;

  /// Of the columns that a fit's rows have: the coefficients', and then for a model with groupings every effect's,
  /// each grouping's level and the row's number.
  std::vector<std::string> design_names() const;

  /// Those of the table that a basis reads.
  std::vector<std::string> columns_of(const Basis& basis) const;

  /// Whether a variable has a slope that varies.
  bool varies(size_t variable) const;

  /// Those that prediction needs, in the order of the fit's table.
  std::vector<std::string> columns() const;

  /// Those of them that some term reads, varying or not.
  std::vector<std::string> term_columns() const;

  /// Finds those that prediction needs, and the outcome's, among a table's.
  ColumnIndex index_in(std::vector<std::string> names) const;

  /// Whether its indices and sizes agree with each other, as those of a damaged file may not.
  bool is_consistent() const;
};

/// Of one level. Their correlations are half the square of it.
inline constexpr size_t kMaxEffects = 16;

inline constexpr std::string_view kInterceptName = "(Intercept)";

}  // namespace logis::host
