// The inner loops of the CPU backend, compiled for each instruction set and chosen at run time.
// Blocks of rows are row-major, with rows padded to whole vectors. Draws lie along the lanes.
#pragma once

#include <array>
#include <type_traits>

#include "kernels/backend.hpp"
#include "kernels/quantile.hpp"
#include "kernels/row_terms.hpp"

namespace logis::kernels::cpu {

/// Draws in a panel: the four vectors of the register tile.
inline constexpr size_t kPanel = 64;

/// Two 16-bit fixed-point values of adjacent coefficients.
using Int16Pair = std::int32_t;

/// The type of the sums of products of an operand.
template <class Operand>
using RealOf = std::conditional_t<std::is_same_v<Operand, double>, double, float>;

/// c (rows x width) = or += a (rows x depth) * b (depth x width). `width` is padded to whole vectors.
template <class Operand>
struct Product {
  const Operand* a;
  size_t a_row_stride, a_step;
  const Operand* b;
  size_t b_stride;
  RealOf<Operand>* c;
  size_t c_stride;
  size_t rows, depth, width;
  bool accumulate = false;
};

struct SparseEntry {
  SparseEntry(size_t index, double exact)
      : column(static_cast<std::uint32_t>(index)), rounded(static_cast<float>(exact)), value(exact) {}

  std::uint32_t column;
  float rounded;
  double value;
};

/// For each draw, its scale and its weights at u and -u; zero in the padding.
template <class Real>
struct DrawLanes {
  const Real* scale;
  const Real* plus;
  const Real* minus;  ///< Null unless mirrored.
  size_t count;       ///< A multiple of kPanel.
};

template <class Operand>
struct OperandLoops {
  using Real = RealOf<Operand>;
  void (*multiply)(const Product<Operand>&);
  /// Packs a padded row, and returns the scale that restores it.
  Real (*pack_row)(const double* row, size_t width, Operand* out);
  /// Packs up to kPanel draws, whose coefficients are `stride` apart, and gives the scales that restore them.
  void (*pack_panel)(const float* draws, size_t stride, size_t count, size_t width, Operand* out, Real* scale);
  size_t extra_depth = 0;  ///< Cells that packing adds to each row and draw.
};

/// In these, the product of a packed row and a packed draw, times both of their scales, is t.
template <class Real>
struct RealLoops {
  /// `stride` leaves room for the width; cells beyond it are left alone.
  void (*read_rows)(const Rows& rows, size_t first, size_t count, Real* out, size_t stride);
  /// Adds to the remainders of one panel, at u and then at -u. `terms[i].sign` includes the row's scale.
  void (*add_remainders)(const Real* products, const RowTerms<Real>* terms, size_t rows, const Real* scale, Real* sums);
  /// `spread` estimates the sd of t.
  MeanAndSd (*probability_moments)(const Real* products, Real row_scale, const DrawLanes<Real>& draws,
                                   const ScoredRow& row, double spread);
  /// Writes t for each stored draw.
  void (*write_changes)(const Real* products, Real row_scale, const DrawLanes<Real>& draws, float* out);
  /// Adds weight * sigmoid(logit + t) for one panel.
  void (*add_probabilities)(const Real* products, Real row_scale, const Real* scale, double logit, double weight,
                            double* totals, size_t count);
  /// The same for a quadratic in t, whose coefficients include the weight.
  void (*add_quadratics)(const Real* products, Real row_scale, const Real* scale,
                         const std::array<double, 3>& coefficients, double* totals, size_t count);
  /// Adds the multiple of a varying effect to a row's products, whose scales must be one.
  void (*add_effect)(const float* draws, Real multiplier, Real* products, size_t count);
  /// For `level_lanes` draws.
  void (*sum_levels)(const LevelJob<Real>& job);
  size_t level_lanes;
};

struct Loops {
  const char* instruction_set;
  double products_per_second;     ///< Roughly, on one core, for choosing a device.
  OperandLoops<Int16Pair> int16;  ///< Null where 16-bit products are no faster than float.
  OperandLoops<float> float32;
  OperandLoops<double> float64;
  RealLoops<float> real32;
  RealLoops<double> real64;

  size_t tile_columns;  ///< The doubles across a register tile.

  /// The products of some rows, whose entries lie between their `starts`, with one panel.
  void (*multiply_sparse)(const SparseEntry* entries, const size_t* starts, size_t rows, const float* panel,
                          float* out);
  /// out[r] = a[r] . b[r], for padded rows. With a `b_stride` of zero, every row shares one b.
  void (*dots)(const double* a, size_t stride, const double* b, size_t b_stride, size_t rows, double* out);
  /// The mean and the sd of the probability.
  void (*normal_probabilities)(const double* logits, const double* variances, size_t padded_count, double* means,
                               double* sds);
  /// The means of the probability and of its first two derivatives, which give the quadratic that is nearest to it.
  void (*normal_quadratics)(const double* logits, const double* variances, size_t padded_count, double* means,
                            double* slopes, double* curvatures);
  /// The mean squares of one trial's terms of order three and four.
  void (*remainder_variances)(const double* logits, const double* variances, size_t padded_count, double* odd,
                              double* even);
  /// Returns the log-likelihood of the rows.
  double (*newton_terms)(const double* logits, const double* successes, const double* failures, size_t padded_count,
                         double* slope, double* curvature);
  /// out[r][j] = x[r][j] * factor[r].
  void (*scale_rows)(const double* x, size_t stride, const double* factor, size_t rows, size_t padded_width,
                     double* out, size_t out_stride);
  /// Adds the log-likelihoods of at most a thousand rows at each of some points. `logits` is rows x points.
  void (*add_log_likelihoods)(const double* logits, size_t padded_count, const Observation* rows, size_t count,
                              double* sums);
  /// Clips x in place, and merges its columns into `sums`.
  void (*add_column_sums)(double* x, size_t stride, size_t rows, const double* weight, std::span<const Clip> clips,
                          std::span<ColumnSums> sums);
  /// Turns one panel of products into changes of slope.
  void (*slope_changes)(float* products, const RowTerms<float>* terms, size_t rows);
  /// The weight of the draws whose t is under the limit.
  float (*weight_under)(const float* changes, const DrawLanes<float>& draws, float limit);
  /// The values of t with `share` of the weight under and over them. `scratch` holds 3 * (draws.count + kPanel).
  std::array<float, 2> (*central_interval)(const float* changes, const DrawLanes<float>& draws, float share,
                                           float* scratch);
  /// Overwrites the changes, which are t for every draw. `scratch` holds as many.
  LeftOut (*leave_row_out)(double* changes, const double* weights, size_t padded_count, size_t tail, double logit,
                           const Observation& row, double* scratch);
  /// Coefficients 4 * block to 4 * block + 3 of kPanel draws: 4 x kPanel.
  void (*normals)(const RandomKey& key, std::uint32_t block, float* out);

  template <class Operand>
  const OperandLoops<Operand>& operand() const {
    if constexpr (std::is_same_v<Operand, double>) {
      return float64;
    } else if constexpr (std::is_same_v<Operand, float>) {
      return float32;
    } else {
      return int16;
    }
  }

  template <class Real>
  const RealLoops<Real>& real() const {
    if constexpr (std::is_same_v<Real, double>) {
      return real64;
    } else {
      return real32;
    }
  }
};

/// For each instruction set that this CPU has, the fastest first.
std::vector<const Loops*> usable_loops();

/// The fastest, unless the variable LOGIS_INSTRUCTION_SET names others, or a test has chosen others while no kernel
/// ran.
const Loops& loops();
void choose_loops(const Loops& loops);

}  // namespace logis::kernels::cpu
