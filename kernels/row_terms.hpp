// What the pair formulas need to know about a row. A row whose logit at the centre is positive is reflected,
// (z, t) -> (-z, -t), so that p is the smaller probability and keeps its relative accuracy in float.
#pragma once

#include <cmath>

#include "kernels/portable.hpp"

namespace logis::kernels {

/// The largest |t| that the remainder's series serves. Its error there is under 1e-4 of the quadratic term.
inline constexpr float kSeriesLimit = 0.75F;

/// Taylor coefficients of softplus at the row's logit, times its trials.
template <class Real>
struct alignas(4 * sizeof(Real)) SeriesTerms {
  Real c3, c4, c5, c6;
};

template <class Real>
struct SoftplusTerms {
  Real logit, p, softplus, half_variance, trials;
};

template <class Real>
struct RowTerms {
  SeriesTerms<Real> series;
  SoftplusTerms<Real> safe;
  Real sign;  ///< -1 if reflected.
};

template <class Real>
LOGIS_HOST_DEVICE RowTerms<Real> row_terms(double logit, double trials) {
  const Real z = -std::fabs(static_cast<Real>(logit));
  const Real e = std::exp(z);
  const Real p = e / (1 + e);
  const Real v = p * (1 - p);
  const Real m = static_cast<Real>(trials);
  const Real even = m * v;
  const Real odd = even * (1 - 2 * p);
  return {{odd / 6, even * (1 - 6 * v) / 24, odd * (1 - 12 * v) / 120, even * (1 - 30 * v + 120 * v * v) / 720},
          {z, p, std::log1p(e), v / 2, m},
          static_cast<Real>(logit > 0 ? -1 : 1)};
}

/// Probabilities are summed in units of exp(shift), so that tiny ones and their squares stay within float's range.
template <class Real>
struct ProbabilityTerms {
  Real unit;     ///< exp(shift)
  Real gap;      ///< shift - z
  Real central;  ///< The probability at the centre, in units.
};

/// The largest t whose exponential, squared, is a float. In a row with no gap, the probability has saturated by then.
inline constexpr float kMirroredLimit = 43;

struct MeanAndSd {
  double mean, sd;
};

/// A row whose logit varies this much has a probability of 0 or 1 in every draw. It still has if it is shrunk to here,
/// where its products are within a float's range.
LOGIS_HOST_DEVICE inline double shrinking_for(double whitened_length) {
  constexpr double kLongestRow = 1e12;
  return whitened_length > kLongestRow ? kLongestRow / whitened_length : 1;
}

/// The length of a row that draws of this radius would move as far as its varying terms may.
LOGIS_HOST_DEVICE inline double length_like(double bound, double radius) { return bound == 0 ? 0 : bound / radius; }

/// One row to be scored.
class ScoredRow {
 public:
  /// `largest_change` bounds |t|.
  LOGIS_HOST_DEVICE ScoredRow(double logit, double largest_change) : reflected_(logit > 0), z_(-std::fabs(logit)) {
    constexpr double kHeadroom = kMirroredLimit - 17;
    shift_ = std::fmax(z_, std::fmin(z_ + largest_change, 0.0) - kHeadroom);
    unit_ = std::exp(shift_);
    central_ = shift_ == z_ ? 1 / (1 + unit_) : 1 / (unit_ + std::exp(shift_ - z_));
  }

  LOGIS_HOST_DEVICE double sign() const { return reflected_ ? -1 : 1; }

  template <class Real>
  LOGIS_HOST_DEVICE ProbabilityTerms<Real> terms() const {
    return {static_cast<Real>(unit_), static_cast<Real>(shift_ - z_), static_cast<Real>(central_)};
  }

  /// From the weighted sums of `scaled_probability - central` and of its square.
  LOGIS_HOST_DEVICE MeanAndSd from_changes(double first, double second) const {
    const double mean = std::fmin(unit_ * std::fmax(central_ + first, 0.0), 1.0);
    return {reflected_ ? 1 - mean : mean, unit_ * std::sqrt(std::fmax(second - first * first, 0.0))};
  }

  /// From the weighted sums of t to the powers 1 to 6, by the sigmoid's Taylor series.
  MeanAndSd from_powers(const double* power) const {
    const double p = unit_ * central_;
    const double v = p * (1 - p);
    const double odd = central_ * (1 - p);
    const double even = odd * (1 - 2 * p);
    const double a[6] = {odd,
                         even / 2,
                         odd * (1 - 6 * v) / 6,
                         even * (1 - 12 * v) / 24,
                         odd * (1 - 30 * v + 120 * v * v) / 120,
                         even * (1 - 60 * v + 360 * v * v) / 720};
    double first = 0;
    double second = 0;
    for (int k = 0; k < 6; ++k) {
      first += a[k] * power[k];
      for (int i = 0; i < k; ++i) second += a[i] * a[k - 1 - i] * power[k];
    }
    return from_changes(first, second);
  }

  /// The largest |t| that `from_powers` serves.
  static constexpr float kPowerSeriesLimit = 0.5F;

 private:
  bool reflected_;
  double z_;
  double shift_;
  double unit_;
  double central_;
};

}  // namespace logis::kernels
