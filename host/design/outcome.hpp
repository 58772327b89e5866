// The two labels of an outcome. Labels match as numbers where they are numbers, and otherwise in any letter case.
#pragma once

#include "host/design/encoding.hpp"

namespace logis::host {

struct Label {
  std::string text;
  size_t first_row;
  bool is_marker = false;  ///< It is a missing cell if the other labels are values.
};

struct LabelSet {
  std::vector<Label> distinct{};  ///< It stops after a few, since three are already too many.
  bool mixed_case = false;
  std::vector<std::string> declared{};  ///< The labels in the order that their source gives, if it does.

  bool is_full() const;
  void add(const Label& label);
  void merge(const LabelSet& later);
};

LabelSet labels_of(const Column& column, const Spelling& spelling, size_t first_row);

/// Sets the outcome's positive and negative labels, or throws.
void choose_labels(Outcome& outcome, const LabelSet& found, const std::optional<std::string>& positive);

/// 1, 0, or NaN for a missing cell or another label.
std::vector<double> code_outcome(const Column& column, const Outcome& outcome, const Spelling& spelling);

}  // namespace logis::host
