// The rows of a multilevel model, and the sums over them that a backend supplies.
//
// A row's logit is its offset, plus its features times the first parameters, plus a few parameters that it names by
// their slots, plus the effects of its level of the *integrated* grouping. Those effects are no parameters: they are
// loading * a for a standard normal a, and each level's a is integrated out by quadrature. A *point* is the parameters,
// and then the loading's lower triangle, row by row.
#pragma once

#include <string>
#include <vector>

#include "kernels/array.hpp"

namespace logis::kernels {

/// A level's quadrature has a number of nodes that is exponential in its effects.
inline constexpr size_t kMostIntegratedEffects = 4;

LOGIS_HOST_DEVICE constexpr size_t triangle(size_t rows) { return rows * (rows + 1) / 2; }

/// Where a row keeps what. A site is a Gaussian stand-in for the row's likelihood, and only places the nodes.
struct GroupedLayout {
  size_t features = 0;
  size_t slots = 0;
  size_t effects = 0;  ///< Of one level of the integrated grouping; zero if there is none.
  size_t parameters = 0;
  bool is_plain = false;  ///< Each row is one trial, and a level has one effect, with one multiplier.

  enum Field : std::uint8_t { successes, failures, offset, site_precision, site_shift, fields };

  LOGIS_HOST_DEVICE size_t slot_multiplier(size_t k) const { return features + k; }
  LOGIS_HOST_DEVICE size_t effect_multiplier(size_t i) const { return features + slots + i; }
  LOGIS_HOST_DEVICE size_t place(Field field) const { return features + slots + effects + field; }
  LOGIS_HOST_DEVICE size_t cells() const { return place(fields); }
  LOGIS_HOST_DEVICE size_t point_size() const { return parameters + triangle(effects); }
};

struct GroupedRows {
  GroupedLayout layout;
  std::vector<double> cells;        ///< Row-major.
  std::vector<std::int32_t> slots;  ///< Row-major.
  /// Each level's first row, and then the number of rows. With no integrated grouping, a few rows make a level.
  std::vector<size_t> starts;

  size_t count() const { return starts.back(); }
  size_t levels() const { return starts.size() - 1; }
  size_t longest_level() const;

  /// The first levels of at most this many chunks of about equal rows, and then the number of levels.
  std::vector<size_t> chunks(size_t most) const;
};

/// A rule for integrating over standardised effects. Each node is its coordinates, and then the log of its weight over
/// the standard normal's kernel there.
struct Quadrature {
  std::vector<double> nodes;
  size_t count = 0;
  double spacing = 0;  ///< If the nodes are a lattice.
};

/// For a few draws at once, which lie next to each other in each lane.
template <class Real>
struct Lanes {
  Real* first = nullptr;
  size_t stride = 0;

  LOGIS_HOST_DEVICE Real* operator[](size_t lane) const { return first + lane * stride; }
};

/// What `sum_levels` in levels-inl.hpp works on.
template <class Real>
struct LevelJob {
  GroupedLayout layout;
  const double* cells;
  const std::int32_t* slots;
  const size_t* starts;
  const double* nodes;
  size_t node_count;
  size_t first_level = 0;
  size_t end_level = 0;
  Lanes<const Real> point{};
  Lanes<Real> scratch{};   ///< Of `scratch_lanes`.
  Lanes<Real> value{};     ///< The log-likelihood, and then what its rounding lost.
  Lanes<Real> gradient{};  ///< Added to, if there is one.
  /// For drawing effects: each level takes a uniform number for each effect and one more, and gives its effects.
  Lanes<const Real> uniforms{};
  Lanes<Real> effects{};
  double spacing = 0;
};

inline size_t scratch_lanes(size_t longest_level, const Quadrature& rule) { return 2 * (longest_level + rule.count); }

template <class Real>
LevelJob<Real> job_on(const GroupedRows& rows, const Quadrature& rule) {
  return {rows.layout, rows.cells.data(), rows.slots.data(), rows.starts.data(), rule.nodes.data(), rule.count};
}

/// All of its arrays are in host memory. Log-likelihoods leave out the binomial coefficients.
class GroupedLikelihood {
 public:
  virtual ~GroupedLikelihood() = default;

  /// For draws x point size. `gradients` has that shape too, or no values.
  virtual void evaluate(Cells<const double> points, const Quadrature& rule, bool in_double, Cells<double> values,
                        Cells<double> gradients) = 0;
};

}  // namespace logis::kernels
