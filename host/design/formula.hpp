// R's model formulas: + - : * ^ . 0 1, and the functions factor, log, sqrt, poly, spline and rbf.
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

  std::string target{};
  bool intercept = true;
  std::vector<Atom> atoms{};
  std::vector<std::vector<size_t>> terms{};  ///< Ascending indices of atoms; main effects first.
};

inline constexpr size_t kMaxFormulaLength = 1'000'000;
inline constexpr size_t kMaxFormulaDepth = 50;

/// `.` stands for the `others`, less the formula's own target.
Formula parse_formula(std::string_view text, const std::vector<std::string>& others);

}  // namespace logis::host
