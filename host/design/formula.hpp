// R's model formulas, with lme4's (x | g) and mgcv's s(x). docs/tables.md has the notation.
#pragma once

#include "host/design/encoding.hpp"

namespace logis::host {

struct Formula {
  /// A column, or a function of columns. Its kind is `levels` only for factor() and its like.
  struct Atom {
    BasisKind kind = BasisKind::plain;
    std::string label;
    std::vector<Expression> arguments;
    size_t size = 0;
    bool named = true;                 ///< False if only `.` brought it in.
    std::vector<double> parameters{};  ///< Those that were written, and NaN for those to be learnt.
    std::string key{};                 ///< What tells it from another of the same label.

    static Atom of_column(const std::string& name, BasisKind kind = BasisKind::plain, bool named = true) {
      return {kind, name, {{{Operation::column, name}}}, 0, named};
    }

    std::vector<std::string> columns() const;
    bool is_column() const { return size == 0 && arguments[0].size() == 1; }
  };

  /// One `(... | g)`.
  struct Varying {
    std::vector<std::string> columns;
    bool intercept;
    bool is_correlated;
    std::vector<std::vector<size_t>> terms;
    std::string text;  ///< As it was written.
  };

  std::string target{};  ///< If the outcome is computed, the first column that it reads.
  bool intercept = true;
  std::vector<Atom> atoms{};
  std::vector<std::vector<size_t>> terms{};  ///< Ascending indices of atoms; main effects first.
  std::vector<Varying> varying{};
  std::vector<size_t> offsets{};         ///< Atoms.
  std::vector<DerivedColumn> outcome{};  ///< None; a comparison; or successes and trials.
  std::map<std::string, std::string> references{};

  /// The varying ones and the offsets too.
  std::vector<std::vector<size_t>> all_terms() const;

  /// Each once.
  std::vector<std::string> grouping_columns() const;
};

inline constexpr size_t kMaxFormulaLength = 1'000'000;

/// `.` stands for the `others`, less those that the formula's own outcome reads.
Formula parse_formula(std::string_view text, const std::vector<std::string>& others);

}  // namespace logis::host
