// The arithmetic that samplers do to each draw of a batch, written once for every backend.
//
// A step treats each draw s by itself, so a backend may run it on any range of draws, and the host can repeat it on a
// few to check a GPU. `operands()` lists its arrays. The first sets the number of draws; an array with one row is the
// same for every draw. A step is of one of two kinds:
//   - `cell(s, j)` is called for every cell of the first operand;
//   - `term(s, j)` is summed over the columns of the first operand, and `finish(s, sums)` gets the result.
// For the check, a step declares `kInPlace` if it reads what it writes, and `kCancels` if a result may be a small
// difference of terms near one, and so has no relative accuracy.
#pragma once

#include <tuple>
#include <variant>

#include "kernels/array.hpp"
#include "kernels/prior_families.hpp"

namespace logis::kernels::steps {

using In = Cells<const float>;
using Out = Cells<float>;
using InValues = Cells<const double>;
using OutValues = Cells<double>;

/// A step with a member `product` is given draws x multiplier there, by its backend.
template <class Real>
struct Product {
  In draws;
  const Multiplier<Real>* by;
  Cells<const Real> cells{};

  LOGIS_HOST_DEVICE Real operator()(size_t s, size_t j) const { return cells(s, j); }
};

struct TwoSums {
  double first = 0;
  double second = 0;
};

// Any batch.

template <class T>
struct Copy {
  Cells<T> out;
  Cells<const T> in;

  auto operands() { return std::tie(out, in); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const { out(s, j) = in(s, j); }
};

struct Fill {
  OutValues out;
  double value;

  auto operands() { return std::tie(out); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const { out(s, j) = value; }
};

/// Copies the draws that `keep` marks with zero.
struct Restore {
  static constexpr bool kInPlace = true;
  Out out;
  In earlier;
  InValues keep;

  auto operands() { return std::tie(out, earlier, keep); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const {
    const float own = out(s, j);
    const float other = earlier(s, j);
    out(s, j) = keep(s) != 0 ? own : other;
  }
};

struct SquaredNorms {
  In draws;
  OutValues out;

  auto operands() { return std::tie(draws, out); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t j) const { return {double{draws(s, j)} * draws(s, j)}; }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const { out(s) = sums.first; }
};

struct RoundProduct {
  Out out;
  Product<double> product;

  auto operands() { return std::tie(out); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const { out(s, j) = static_cast<float>(product(s, j)); }
};

struct AddProduct {
  static constexpr bool kInPlace = true;
  Out out;
  Product<float> product;

  auto operands() { return std::tie(out); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const { out(s, j) += product(s, j); }
};

// Proposals.

/// What turns a standard normal draw into a Student-t one.
struct StudentRadii {
  Out out;
  RandomKey key;
  double df;

  auto operands() { return std::tie(out); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t /*j*/) const {
    out(s) = static_cast<float>(1 / std::sqrt(Random(key + s).gamma(df / 2) / (df / 2)));
  }
};

struct ScaleDraws {
  static constexpr bool kInPlace = true;
  Out draws;
  In factors;

  auto operands() { return std::tie(draws, factors); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const { draws(s, j) *= factors(s); }
};

/// Turns squared radii into the log density of a spherical Student-t, or of a normal if `df` is infinite.
struct StudentDensity {
  static constexpr bool kInPlace = true;
  static constexpr bool kCancels = true;
  OutValues values;
  double df, half_width, log_normaliser;

  auto operands() { return std::tie(values); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t /*j*/) const {
    values(s) = log_normaliser - (df == HUGE_VAL ? values(s) / 2 : (df / 2 + half_width) * std::log1p(values(s) / df));
  }
};

/// Turns standard normals into draws of independent priors.
struct ShapeLikePrior {
  static constexpr bool kInPlace = true;
  Out draws;
  RandomKey key;
  PriorShape shape;

  auto operands() { return std::tie(draws); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const {
    draws(s, j) *= static_cast<float>(shape.draw_sd(Random(key + s, j)));
  }
};

struct UnitPriorDensity {
  static constexpr bool kCancels = true;
  In draws;
  OutValues out;
  PriorShape shape;
  double log_normaliser;

  auto operands() { return std::tie(draws, out); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t j) const { return {shape.log_density(draws(s, j))}; }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const { out(s) = log_normaliser + sums.first; }
};

// The target's log density. It has a column for u, and may have one for -u.

/// value + gradient . u - u' curvature u / 2, where the product is by the curvature.
struct TaylorTerms {
  In draws;
  OutValues out;
  InValues gradient;
  double value;
  Product<double> product;

  auto operands() { return std::tie(draws, out, gradient); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t j) const {
    return {product(s, j) * draws(s, j), gradient(0, j) * draws(s, j)};
  }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const {
    out(s, 0) = value - sums.first / 2 + sums.second;
    if (out.columns == 2) out(s, 1) = value - sums.first / 2 - sums.second;
  }
};

/// The product is each coefficient's deviation. `shift` is its centre minus its prior's location.
struct AddPriorDensity {
  static constexpr bool kInPlace = true;
  static constexpr bool kCancels = true;
  In draws;
  OutValues out;
  InValues shift, inverse_scale;
  PriorShape shape;
  double log_normaliser;
  Product<double> product;

  auto operands() { return std::tie(draws, out, shift, inverse_scale); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t j) const {
    return {shape.log_density((shift(0, j) + product(s, j)) * inverse_scale(0, j)),
            out.columns == 2 ? shape.log_density((shift(0, j) - product(s, j)) * inverse_scale(0, j)) : 0};
  }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const {
    out(s, 0) += log_normaliser + sums.first;
    if (out.columns == 2) out(s, 1) += log_normaliser + sums.second;
  }
};

/// out = base + sign * other. `other` has as many columns, or one for all.
struct Combine {
  OutValues out;
  InValues base;
  double sign;
  InValues other;

  auto operands() { return std::tie(out, base, other); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const {
    out(s, j) = base(s, j) + sign * other(s, other.columns == 1 ? 0 : j);
  }
};

/// The scores by which draws are picked for the audit. Each has a column for each side.
struct AuditScores {
  enum Score : std::uint8_t { weight_against_normal, density, unlikeliness, radius, count };

  InValues values, log_jacobian, squared_norms;
  OutValues out;

  auto operands() { return std::tie(values, log_jacobian, squared_norms, out); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t side) const {
    const double log_density = values(s, side) + log_jacobian(s);
    const size_t sides = values.columns;
    out(s, weight_against_normal * sides + side) = log_density + squared_norms(s) / 2;
    out(s, density * sides + side) = log_density;
    out(s, unlikeliness * sides + side) = log_jacobian(s) == -HUGE_VAL ? -HUGE_VAL : -log_density;
    out(s, radius * sides + side) = squared_norms(s) + 0 * values(s, side);  // NaN unless the value is finite
  }
};

// The target's gradient.

struct PriorSlopes {
  Out out;
  In shift, inverse_scale;
  PriorShape shape;
  Product<float> product;

  auto operands() { return std::tie(out, shift, inverse_scale); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const {
    out(s, j) = inverse_scale(0, j) * shape.slope((shift(0, j) + product(s, j)) * inverse_scale(0, j));
  }
};

/// Turns the fall in the likelihood's gradient into the whole gradient. The product is the prior's part.
struct CompleteGradient {
  static constexpr bool kInPlace = true;
  Out gradients;
  In at_centre;
  Product<float> product;
  bool is_addition = false;  ///< To a whole gradient, of the product alone.

  auto operands() { return std::tie(gradients, at_centre); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const {
    gradients(s, j) = product(s, j) + (is_addition ? gradients(s, j) : at_centre(0, j) - gradients(s, j));
  }
};

// Stretching some directions by sinh.

/// Beyond it, even a Cauchy tail has a mass near 1e-5.
inline constexpr float kLargestStretchArgument = 12;

struct StretchArguments {
  static constexpr bool kCancels = true;
  Out arguments, displacements;
  Product<float> product;

  auto operands() { return std::tie(arguments, displacements); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t k) const {
    const float x = std::fmin(std::fmax(product(s, k), -kLargestStretchArgument), +kLargestStretchArgument);
    const float growth = std::exp(x);
    arguments(s, k) = x;
    displacements(s, k) = (growth - 1 / growth) / 2 - x;
  }
};

/// Minus infinity for a draw so far out that the mass beyond it is negligible.
struct StretchJacobian {
  static constexpr bool kCancels = true;
  In arguments;
  OutValues out;
  double log_determinant;

  auto operands() { return std::tie(arguments, out); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t k) const {
    const double x = arguments(s, k);
    return {std::fabs(x) < kLargestStretchArgument ? std::log(std::cosh(x)) : -HUGE_VAL};
  }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const { out(s) = log_determinant + sums.first; }
};

/// Turns each argument into the stretch's part of the gradient along it. The product is the plain gradient there.
struct StretchSlopes {
  static constexpr bool kInPlace = true;
  static constexpr bool kCancels = true;
  Out arguments;
  Product<float> product;

  auto operands() { return std::tie(arguments); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t k) const {
    const double growth = std::exp(double{arguments(s, k)});
    const double cosh = (growth + 1 / growth) / 2;
    arguments(s, k) = static_cast<float>(product(s, k) * (cosh - 1) + (growth - cosh) / cosh);
  }
};

// Weights.

/// exp(rate * (log weight - peak)). What is not a number gets no weight.
struct Exponentiate {
  OutValues out;
  InValues log_weights;
  double peak;
  double rate = 1;

  auto operands() { return std::tie(out, log_weights); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t /*j*/) const {
    out(s) = log_weights(s) < HUGE_VAL ? std::exp(rate * (log_weights(s) - peak)) : 0;
  }
};

struct Divide {
  static constexpr bool kInPlace = true;
  OutValues values;
  double divisor;

  auto operands() { return std::tie(values); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t /*j*/) const { values(s) /= divisor; }
};

/// How far each row's terms, together, lie over their mean.
struct Surplus {
  InValues terms;
  OutValues out;
  double mean;

  auto operands() { return std::tie(terms, out); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t j) const { return {terms(s, j) - mean}; }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const { out(s) = sums.first; }
};

// Hamiltonian Monte Carlo.

/// The target's log density minus the standard normal's; minus infinity where that is not a number.
struct LogRatioToNormal {
  static constexpr bool kInPlace = true;
  In positions;
  OutValues values;

  auto operands() { return std::tie(positions, values); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t j) const { return {double{positions(s, j)} * positions(s, j)}; }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const {
    constexpr double kLogTwoPi = 1.8378770664093453;
    const double log_ratio = values(s) + (sums.first + static_cast<double>(positions.columns) * kLogTwoPi) / 2;
    values(s) = std::fabs(log_ratio) < HUGE_VAL ? log_ratio : -HUGE_VAL;
  }
};

/// Each particle's angle for a leapfrog step, and the log of the uniform number that its path must beat.
struct ChooseTurns {
  enum Column : std::uint8_t { angle, cosine, sine, half_cosine, half_sine, count };

  OutValues thresholds;
  Out turns;
  RandomKey key;
  double mean_angle;

  auto operands() { return std::tie(thresholds, turns); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t /*j*/) const {
    Random random(key + s);
    // Jitter breaks resonances, and a few far shorter steps free particles in stiff corners.
    constexpr double kShortShare = 0.1;
    const double pick = random.uniform();
    const auto turn = static_cast<float>(mean_angle * (pick < kShortShare ? 0.1 + 4 * pick : 0.55 + 0.7 * pick));
    thresholds(s) = std::log(random.uniform());
    turns(s, angle) = turn;
    turns(s, cosine) = std::cos(turn);
    turns(s, sine) = std::sin(turn);
    turns(s, half_cosine) = std::cos(turn / 2);
    turns(s, half_sine) = std::sin(turn / 2);
  }
};

/// Kicks the momenta by the log ratio's gradient, and then rotates. `rotations` has cosines and sines.
struct Advance {
  static constexpr bool kInPlace = true;
  Out positions, momenta;
  In gradients, angles, rotations;
  float temperature;

  auto operands() { return std::tie(positions, momenta, gradients, angles, rotations); }
  LOGIS_ON_BACKEND void cell(size_t s, size_t j) const {
    const float position = positions(s, j);
    const float kicked = momenta(s, j) + temperature * angles(s) * (gradients(s, j) + position);
    momenta(s, j) = rotations(s, 0) * kicked - rotations(s, 1) * position;
    positions(s, j) = rotations(s, 0) * position + rotations(s, 1) * kicked;
  }
};

/// The standard normal's part of the energy, and whether it is under `limit`.
struct NormalEnergy {
  In positions, momenta;
  OutValues energies, is_sane;
  double limit;

  auto operands() { return std::tie(positions, momenta, energies, is_sane); }
  LOGIS_ON_BACKEND TwoSums term(size_t s, size_t j) const {
    return {double{positions(s, j)} * positions(s, j), double{momenta(s, j)} * momenta(s, j)};
  }
  LOGIS_ON_BACKEND void finish(size_t s, TwoSums sums) const {
    energies(s) = (sums.first + sums.second) / 2;
    is_sane(s) = energies(s) < limit ? 1 : 0;
  }
};

/// Metropolis's rule. `accepted` comes in marking the paths that may be.
struct Accept {
  static constexpr bool kInPlace = true;
  OutValues accepted, log_ratios;
  InValues proposed_log_ratios, energy_before, energy_after, thresholds;
  double temperature;

  auto operands() {
    return std::tie(accepted, log_ratios, proposed_log_ratios, energy_before, energy_after, thresholds);
  }
  LOGIS_ON_BACKEND void cell(size_t s, size_t /*j*/) const {
    const double gain = temperature * (proposed_log_ratios(s) - log_ratios(s)) - (energy_after(s) - energy_before(s));
    if (!(gain > thresholds(s))) accepted(s) = 0;
    if (accepted(s) != 0) log_ratios(s) = proposed_log_ratios(s);
  }
};

using Step =
    std::variant<Copy<float>, Copy<double>, Fill, Restore, SquaredNorms, RoundProduct, AddProduct, StudentRadii,
                 ScaleDraws, StudentDensity, ShapeLikePrior, UnitPriorDensity, TaylorTerms, AddPriorDensity, Combine,
                 AuditScores, PriorSlopes, CompleteGradient, StretchArguments, StretchJacobian, StretchSlopes,
                 Exponentiate, Divide, Surplus, LogRatioToNormal, ChooseTurns, Advance, NormalEnergy, Accept>;

template <class S>
concept Summing = requires(const S step) {
  step.finish(0, {});
};

template <class S>
concept Multiplying = requires(S step) {
  step.product;
};

template <class S>
concept InPlace = S::kInPlace;

template <class S>
concept Cancelling = S::kCancels;

template <class S, class Body>
void for_each_operand(S& step, const Body& body) {
  std::apply([&](auto&... operand) { (body(operand), ...); }, step.operands());
}

/// The first operand.
template <class S>
auto shape_of(S step) {
  return std::get<0>(step.operands());
}

/// The same step on `count` draws from `first`, before it is given its product.
template <class S>
S narrowed(S step, size_t first, size_t count) {
  for_each_operand(step, [&](auto& operand) {
    if (operand.rows > 1) operand = operand.slice(first, count);
  });
  if constexpr (Multiplying<S>) step.product.draws = step.product.draws.slice(first, count);
  if constexpr (requires { step.key; }) step.key = step.key + first;
  return step;
}

}  // namespace logis::kernels::steps
