// Importance sampling for any target, with the smoothing and the diagnostics of `fit`.
#pragma once

#include <functional>

#include "logis/model.hpp"

namespace logis {

struct Expectation {
  double mean = 0;
  double se = 0;
  double pareto_k = 0;  ///< Of the weights times the function. Infinite if too few draws make it other than zero.
  bool reliable = false;
};

/// Of one point. For a model, the point holds the coefficients in the data's own units.
using PointFunction = std::function<double(std::span<const double>)>;

/// From the function's value at each of `model.draws()`.
LOGIS_API Expectation expectation(const Model& model, std::span<const double> values);
LOGIS_API Expectation expectation(const Model& model, const PointFunction& function);

/// Gives one value for each of many points, which lie one after another.
using LogDensity = std::function<std::vector<double>(std::span<const double> points)>;

/// Matrices are `size` x `size`.
struct LOGIS_API Distribution {
  std::size_t size = 1;
  /// Independent points, one after another. They must be a function of the seed.
  std::function<std::vector<double>(std::size_t count, std::uint64_t seed)> draw;
  LogDensity log_density;  ///< Normalised.

  static Distribution normal(const std::vector<double>& mean, const std::vector<double>& covariance);
  static Distribution student_t(double df, const std::vector<double>& location,
                                const std::vector<double>& scale_matrix);
  static Distribution mixture(std::vector<double> shares, const std::vector<Distribution>& components);
};

struct SamplingOptions {
  std::size_t draws = 10'000;
  std::uint64_t seed = 1;
  /// The target integrates to one, so expectations may use the plain estimate. That one stays sound when the proposal
  /// covers only where the function is not zero.
  bool normalised = false;
};

struct LOGIS_API WeightedDraws {
  std::size_t size = 0;
  bool normalised = false;
  std::vector<double> points{};
  std::vector<double> log_weights{};  ///< Raw.
  std::vector<double> weights{};      ///< Smoothed, and summing to one.
  double log_constant = 0;            ///< Of the target's integral.
  double log_constant_se = 0;
  double ess = 0;
  double pareto_k = 0;
  bool reliable = false;
  std::string verdict{};

  /// The plain estimate if the target is normalised, else the self-normalised one.
  Expectation expectation(std::span<const double> values) const;
  Expectation expectation(const PointFunction& function) const;
};

LOGIS_API WeightedDraws importance_sample(const LogDensity& target, const Distribution& proposal,
                                          const SamplingOptions& options = {});

/// Plain Monte Carlo: the case of equal weights.
LOGIS_API WeightedDraws monte_carlo(const Distribution& target, SamplingOptions options = {});

}  // namespace logis
