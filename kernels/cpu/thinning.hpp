// A weighted few of the rows, whose remainders add up to nearly those of all. Each row is kept with a probability in
// proportion to the size of its remainder, so the error has mean zero and a variance that is known in advance.
#pragma once

#include "kernels/backend.hpp"

namespace logis::kernels {

struct ThinnedRows {
  FetchedRows rows{};
  /// Of the error at a standard normal draw, from the remainder's terms of order three and four.
  double odd_variance = 0;
  double even_variance = 0;
  bool is_abandoned = false;  ///< Too many rows would have been kept.

  void merge(const ThinnedRows& later);
};

struct ThinningGoal {
  double variance;
  double least_rows;
  double most_rows;
  std::uint64_t seed;
  bool keeps_wide_rows;  ///< Those whose logits vary too much for the error's variance to be certain.

  bool operator==(const ThinningGoal&) const = default;

  /// For a part that has this share of the rows.
  ThinningGoal for_part(double share, size_t first_row) const {
    return {variance * share, least_rows * share, most_rows * share, seed + first_row, keeps_wide_rows};
  }
};

namespace cpu {

ThinnedRows thin(const Rows& rows, const Frame& frame, const ThinningGoal& goal, int threads);

}  // namespace cpu
}  // namespace logis::kernels
