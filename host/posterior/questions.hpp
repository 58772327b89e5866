// What `effects` is asked, as the averages that must be taken over the rows and the lines that follow from them.
#pragma once

#include "host/base/algebra.hpp"
#include "host/design/design.hpp"
#include "logis/effects.hpp"

namespace logis::host {

/// One number for each group and draw.
struct Average {
  enum Kind : std::uint8_t {
    probability,  ///< With `cell` in every row of its column, if it names one.
    slope,        ///< Along the column, by central differences of `step`.
    logit_slope,  ///< Along the logit. It serves every column that enters the logit as it is, and only so.
  };

  Kind kind;
  Column cell{};
  double step = 0;
  bool is_optional = false;   ///< Its column was not asked for by name.
  bool needs_double = false;  ///< It is compared with an average so close that rounding would show.
};

struct EffectLine {
  std::string column;
  std::string contrast;
  size_t average;
  std::optional<size_t> reference{};   ///< The average that it is set against.
  std::optional<Index> coefficient{};  ///< What multiplies the logit's slope.
};

struct Questions {
  std::vector<Average> averages{};
  std::vector<EffectLine> lines{};
  std::vector<Notice> notices{};
};

/// The first rows tell how a column is spread, if the model does not.
Questions plan_effects(const Encoding& encoding, const EffectOptions& options, Design& first_rows);

}  // namespace logis::host
