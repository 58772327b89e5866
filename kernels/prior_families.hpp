// The families of prior, each for one coefficient at location zero and scale one. No other file asks which is which.
//
// Each is a normal whose variance is random. A family supplies:
//   log_density, log_normaliser  the log density is their sum
//   slope                        of the log density, in float
//   stand_in                     a smooth version of the log density, for Newton's method
//   draw_variance, mixing        the random variance: a draw of it, and the density of its logarithm
//   tail_index                   moments exist below this order
#pragma once

#include <array>
#include <numbers>

#include "kernels/column_statistics.hpp"
#include "kernels/random.hpp"
#include "logis/options.hpp"

namespace logis::kernels {

/// In the order of PriorFamily, as options and model files spell them.
inline constexpr auto kPriorFamilyNames = std::to_array<std::string_view>({"normal", "student-t", "cauchy", "laplace"});

namespace priors {

struct StandIn {
  double value;
  double pull;  ///< Minus the slope, over x.
  double curvature;
};

/// The log variances that hold the mass, even after a likelihood has tilted it; and their log density, but for a
/// constant.
struct Mixing {
  double lowest, highest;
  std::function<double(double variance, double log_variance)> log_density;
};

struct Normal {
  LOGIS_HOST_DEVICE double log_density(double x) const { return -x * x / 2; }
  LOGIS_HOST_DEVICE float slope(float x) const { return -x; }
  LOGIS_ON_BACKEND double draw_variance(Random& /*random*/) const { return 1; }
  double log_normaliser() const { return -std::log(2 * std::numbers::pi) / 2; }
  StandIn stand_in(double x) const { return {log_density(x), 1, 1}; }
  double tail_index() const { return HUGE_VAL; }
  Mixing mixing() const {
    return {0, 0, [](double, double) { return 0.0; }};
  }
};

struct StudentT {
  double df;

  LOGIS_HOST_DEVICE double log_density(double x) const { return -(df + 1) / 2 * std::log(1 + x * x / df); }
  LOGIS_HOST_DEVICE float slope(float x) const {
    const auto nu = static_cast<float>(df);
    return -(nu + 1) * x / (nu + x * x);
  }
  LOGIS_ON_BACKEND double draw_variance(Random& random) const { return df / 2 / random.gamma(df / 2); }
  double log_normaliser() const {
    return log_gamma((df + 1) / 2) - log_gamma(df / 2) - std::log(df * std::numbers::pi) / 2;
  }
  StandIn stand_in(double x) const {
    const double pull = (df + 1) / (df + x * x);
    return {-(df + 1) / 2 * std::log1p(x * x / df), pull, pull * (df - x * x) / (df + x * x)};
  }
  double tail_index() const { return df; }
  Mixing mixing() const {
    const double width = std::fmin(1.0, 4 / std::sqrt(df));
    return {-12 * width, 36 * width, [nu = df](double v, double log_v) { return -nu / 2 * (log_v + 1 / v); }};
  }
};

struct Laplace {
  LOGIS_HOST_DEVICE double log_density(double x) const { return -std::fabs(x); }
  LOGIS_HOST_DEVICE float slope(float x) const {
    constexpr float kKinkSteepness = 1e6F;
    const float ramp = x * kKinkSteepness;
    return ramp < -1 ? 1 : ramp > 1 ? -1 : -ramp;
  }
  LOGIS_ON_BACKEND double draw_variance(Random& random) const { return -2 * std::log(random.uniform()); }
  double log_normaliser() const { return -std::numbers::ln2; }

  /// It rounds off the kink, where a mode would sit and say nothing about the spread.
  StandIn stand_in(double x) const {
    const double pull = 1 / std::hypot(1, x);
    return {-std::hypot(1, x), pull, pull * pull * pull};
  }
  double tail_index() const { return HUGE_VAL; }
  Mixing mixing() const {
    return {-12, 14, [](double v, double log_v) { return log_v - v / 2; }};
  }
};

}  // namespace priors

struct PriorShape {
  PriorFamily family = PriorFamily::normal;
  double df = 0;

#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
  template <class Body>
  LOGIS_HOST_DEVICE auto visit(const Body& body) const {
    if (family == PriorFamily::student_t || family == PriorFamily::cauchy)
      return body(priors::StudentT{family == PriorFamily::cauchy ? 1 : df});
    if (family == PriorFamily::laplace) return body(priors::Laplace{});
    return body(priors::Normal{});
  }

  /// Then the prior's part of a sum is exact in a quadratic.
  bool is_gaussian() const { return family == PriorFamily::normal; }
  bool uses_df() const { return family == PriorFamily::student_t; }

  LOGIS_HOST_DEVICE double log_density(double x) const {
    return visit([=](const auto& own) { return own.log_density(x); });
  }

  LOGIS_HOST_DEVICE float slope(float x) const {
    return visit([=](const auto& own) { return own.slope(x); });
  }

  LOGIS_ON_BACKEND double draw_sd(Random random) const {
    return std::sqrt(visit([&](const auto& own) { return own.draw_variance(random); }));
  }
};

}  // namespace logis::kernels
