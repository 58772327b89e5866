// The one interface between the algorithms in host/ and the hardware.
//
// Matrices are column-major. `Cells` are in the backend's memory, and everything else in the host's. Calls are
// functions of their arguments alone, and repeat bit for bit on one device whatever the thread count.
//
// In a frame, a draw u stands for the coefficients centre + factor * u. A row's logit is then z + t, where z is its
// logit at the centre and t = (factor' x) . u.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/column_statistics.hpp"
#include "kernels/draws.hpp"
#include "kernels/grouped_rows.hpp"
#include "kernels/rows.hpp"

namespace logis::kernels {

/// How t is computed. `mixed` multiplies 16-bit operands into 32-bit sums.
enum class Arithmetic { mixed, float32, float64 };

struct Frame {
  std::vector<double> centre;
  std::vector<double> factor;  ///< Upper triangular. Empty stands for the identity.
};

/// A quadratic in the coefficients, around a point.
struct Quadratic {
  double value = 0;
  std::vector<double> gradient;
  std::vector<double> curvature;  ///< Minus the Hessian.
};

/// Sums over rows. Log-likelihoods leave out the binomial coefficients.
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  /// The log-likelihood's Taylor expansion, in double.
  virtual Quadratic expand(std::span<const double> point) = 0;

  /// The same, but it may leave out the curvature. `slopes_in_expansion` of them cost about as much as one with it.
  virtual Quadratic expand_to_slope(std::span<const double> point) { return expand(point); }
  virtual size_t slopes_in_expansion() const { return 1; }

  /// The sum of the rows' expectation-propagation sites, given a Gaussian posterior, around its centre.
  virtual Quadratic match_moments(const Frame& gaussian) = 0;

  /// Log-likelihoods of a few points (coefficients x points), in double, with no frame and no series.
  virtual std::vector<double> evaluate(std::span<const double> points) = 0;

  /// Sets the frame of the calls below.
  virtual void set_frame(Frame frame) = 0;

  /// The Taylor expansion at the centre minus the log-likelihood, at u and at -u: draws x 2.
  virtual void remainders(Cells<const float> draws, Arithmetic arithmetic, Cells<double> out) = 0;

  /// The log-likelihood's gradient in u at the centre, minus that at each draw: draws x coefficients, in float.
  virtual void gradient_changes(Cells<const float> draws, Cells<float> out) = 0;

  /// The nearest arithmetic at least as exact as `wanted` that is worth using here.
  virtual Arithmetic supported(Arithmetic wanted) const = 0;

  /// "fused" or "gemm".
  virtual std::string kernel(Arithmetic arithmetic) const = 0;

  virtual std::string device() const = 0;

  /// Called on the calling thread during a long sum, with the share of the rows done. It may throw.
  std::function<void(double)> on_progress = [](double) {};
};

/// The mean of some whitened draws, and how far they are from normal.
struct DrawShape {
  struct Direction {
    std::vector<double> unit;
    double skewness, kurtosis;  ///< The latter is the excess.
  };

  std::vector<double> mean;
  std::vector<Direction> odd{};
  double skewness = 0;  ///< Bounds on the sizes of what those leave, in any direction.
  double kurtosis = 0;
};

/// Weighted draws in a frame. A mirrored set also holds -u for each stored u.
struct DrawSet {
  Frame frame;
  size_t stored = 0;
  size_t count = 0;   ///< With the mirrored draws. If odd, the last weight is zero.
  double radius = 0;  ///< The largest |u|.
  std::span<const float> draws;
  std::vector<double> weights;  ///< stored x sides, summing to one.
  Arithmetic arithmetic = Arithmetic::float32;
  /// Stored draws x varying effects, as deviations from their means. A scorer borrows them. A set that rows with
  /// varying terms are scored with is neither mirrored nor in mixed arithmetic.
  Cells<const float> effects{nullptr, 0, 0};
  /// If it is given, the draws' weighted covariance is the identity, and rows may be scored from their moments.
  std::optional<DrawShape> shape{};

  size_t width() const { return frame.centre.size(); }
  size_t sides() const { return weights.size() / stored; }
};

/// One value a row, where the rows live. `lower`, `upper` and `below` may be null. A row with a cell that is not
/// finite gets NaN.
struct Scores {
  double* mean = nullptr;
  double* sd = nullptr;
  double* lower = nullptr;
  double* upper = nullptr;
  double* below = nullptr;
  double tail_share = 0.05;    ///< The weight under `lower`, and over `upper`.
  double threshold_logit = 0;  ///< `below` is the weight under this.
};

/// For one copy of a row.
struct LeftOut {
  double elpd;
  double log_predictive_density;
  double pareto_k;
};

/// Maps over rows. Calls may be concurrent.
class Scorer {
 public:
  virtual ~Scorer() = default;

  virtual void score(const Rows& rows, const Scores& out) = 0;

  /// Adds each row's probability times its weight to `totals[group]`, for every draw (stored x sides). Rows of a
  /// negative group are skipped. If it throws, it has added nothing.
  virtual void add_totals(const Rows& rows, const std::int32_t* groups, double* const* totals) = 0;

  /// `out` is in host memory.
  virtual void leave_one_out(const Rows& rows, LeftOut* out) = 0;
};

/// What it makes must not outlive it. A likelihood borrows its rows' arrays; a scorer copies its draws.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;

  virtual DrawEngine& draws() = 0;

  /// The same rows, with a copy in the backend's own memory if it has any, and room there.
  virtual Rows place(Rows rows) { return rows; }

  /// The time that the host has spent on checking this backend's results.
  virtual double check_seconds() const { return 0; }

  /// `clips` is empty or has one entry a column.
  virtual ColumnStatistics column_statistics(const Rows& rows, std::span<const Clip> clips) = 0;

  /// Copies standardised rows (row-major) and their observations to the host.
  virtual void fetch(const Rows& rows, double* features, Observation* observations) = 0;

  virtual std::unique_ptr<Likelihood> likelihood(Rows rows) = 0;
  virtual std::unique_ptr<GroupedLikelihood> grouped_likelihood(const GroupedRows& rows) = 0;
  virtual std::unique_ptr<Scorer> scorer(const DrawSet& draws) = 0;
};

}  // namespace logis::kernels
