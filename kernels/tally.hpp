// Reductions over the draws of a batch. Those of two ranges merge into that of both.
#pragma once

#include <cmath>

#include "kernels/portable.hpp"

namespace logis::kernels {

struct Ranked {
  double value = -HUGE_VAL;
  size_t index = ~size_t{0};

  /// Of equal values, the earlier leads.
  LOGIS_HOST_DEVICE bool leads(const Ranked& other) const {
    return value > other.value || (value == other.value && index < other.index);
  }
};

struct Tally {
  double sum = 0;
  double squares = 0;
  bool has_nan = false;  ///< Or plus infinity. Such values are not ranked.
  Ranked first{}, second{}, third{};

  LOGIS_HOST_DEVICE void add(double value, size_t index) {
    sum += value;
    squares += value * value;
    has_nan |= !(value < HUGE_VAL);
    if (value < HUGE_VAL) rank({value, index});
  }

  LOGIS_HOST_DEVICE void merge(const Tally& other) {
    sum += other.sum;
    squares += other.squares;
    has_nan |= other.has_nan;
    rank(other.first);
    rank(other.second);
    rank(other.third);
  }

 private:
  LOGIS_HOST_DEVICE void rank(const Ranked& entry) {
    if (!entry.leads(third)) return;
    third = entry.leads(second) ? second : entry;
    if (!entry.leads(second)) return;
    second = entry.leads(first) ? first : entry;
    if (entry.leads(first)) first = entry;
  }
};

/// Sums for a correlation. Each variable should be taken from a value of its own, so that they do not cancel.
struct CoMoments {
  double x = 0, y = 0, xx = 0, yy = 0, xy = 0;

  LOGIS_HOST_DEVICE static CoMoments of(double a, double b) { return {a, b, a * a, b * b, a * b}; }

  LOGIS_HOST_DEVICE void merge(const CoMoments& other) {
    x += other.x;
    y += other.y;
    xx += other.xx;
    yy += other.yy;
    xy += other.xy;
  }

  double correlation(size_t count) const {
    const auto n = static_cast<double>(count);
    return (xy - x * y / n) / std::sqrt((xx - x * x / n) * (yy - y * y / n));
  }
};

}  // namespace logis::kernels
