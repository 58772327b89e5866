// R's model formulas: + - : * ^ . 0 1, the functions factor, log, sqrt, poly, spline, rbf and s, and lme4's (x | g).
#pragma once

#include "host/design/encoding.hpp"

namespace logis::host {

struct Formula {
  struct Argument {
    std::string column;
    std::vector<Transform> transforms{};
  };

  /// A column, or a function of columns. Its kind is `levels` only for factor().
  struct Atom {
    BasisKind kind = BasisKind::plain;
    std::string label;
    std::vector<Argument> arguments;
    size_t size = 0;
    bool named = true;  ///< False if only `.` brought it in.
  };

  /// One `(... | g)`.
  struct Varying {
    std::vector<std::string> columns;
    bool intercept;
    bool is_correlated;
    std::vector<std::vector<size_t>> terms;
    std::string text;  ///< As it was written.
  };

  std::string target{};
  bool intercept = true;
  std::vector<Atom> atoms{};
  std::vector<std::vector<size_t>> terms{};  ///< Ascending indices of atoms; main effects first.
  std::vector<Varying> varying{};

  /// The varying ones too.
  std::vector<std::vector<size_t>> all_terms() const;

  /// Each once.
  std::vector<std::string> grouping_columns() const;
};

inline constexpr size_t kMaxFormulaLength = 1'000'000;
inline constexpr size_t kMaxFormulaDepth = 50;

/// `.` stands for the `others`, less the formula's own target.
Formula parse_formula(std::string_view text, const std::vector<std::string>& others);

}  // namespace logis::host
