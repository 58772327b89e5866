// Maps over rows. A row whose logit is as good as normal needs only that logit's mean and variance. For the others, a
// few rows' products with all the draws stay in a thread's cache while they are reduced.
#include <limits>
#include <mutex>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/logit_moments.hpp"
#include "kernels/cpu/quadratic_totals.hpp"
#include "kernels/leave_one_out.hpp"
#include "kernels/pareto.hpp"
#include "kernels/scalar.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kFewRows = 12;  // whole register tiles
constexpr size_t kPairsInTask = size_t{1} << 21U;
constexpr double kUsualBoundInSds = 5;
constexpr double kLongestRowIn16Bits = 300;  // times the root of its width; its logits then err by under 0.01
constexpr size_t kTotalsStripe = 100 * kBlockRows;
constexpr size_t kCellsInQuadraticTotals = size_t{1} << 19U;

/// What is left to do for a row, once its moments have been tried.
enum class Need : std::uint8_t { draws, quantiles, nothing };

template <class Operand>
class CpuScorer final : public Scorer {
  using Real = RealOf<Operand>;

  struct Row {
    size_t index;
    double logit;
    double length;  ///< Of the whitened row, with what stands for its varying terms.
    double shrinking;
    Real scale;
    bool is_normal;
    const Real* products;
  };

 public:
  CpuScorer(const DrawSet& set, int threads)
      : threads_(threads),
        sides_(set.sides()),
        frame_(set.frame),
        draws_(set.draws, set.width(), threads),
        lanes_(draws_.padded_count()),
        weights_(sides_ * lanes_, 0),
        float_weights_(sides_ * lanes_, 0),
        double_weights_(sides_ * lanes_, 0),
        tail_(pareto_tail_length(set.count)),
        radius_(set.radius),
        effects_(set.effects),
        whitened_(!set.frame.factor.empty()),
        shape_(padded_shape(set.shape)) {
    if (whitened_) unpacked_draws_.assign(set.draws.begin(), set.draws.end());
    for (size_t s = 0; s < set.weights.size(); ++s) {
      const size_t lane = s / set.stored * lanes_ + s % set.stored;
      double_weights_[lane] = set.weights[s];
      float_weights_[lane] = set.weights[s] < 1e-30 ? 0.F : static_cast<float>(set.weights[s]);  // no subnormals
      weights_[lane] = sizeof(Real) == 4 ? float_weights_[lane] : static_cast<Real>(set.weights[s]);
    }
  }

  void score(const Rows& rows, const Scores& out) override {
    const Loops& simd = loops();
    const DrawLanes<Real> lanes{draws_.scale(0), weights_.data(), sides_ == 2 ? &weights_[lanes_] : nullptr, lanes_};
    const DrawLanes<float> float_lanes{nullptr, float_weights_.data(), sides_ == 2 ? &float_weights_[lanes_] : nullptr,
                                       lanes_};
    const bool needs_logits = out.lower != nullptr || out.below != nullptr;
    const auto by_moments = [&](size_t first, size_t count, const LogitMoments& logits, Need* needs) {
      BlockValues means;
      BlockValues sds;
      simd.normal_probabilities(logits.means.data(), logits.variances.data(), padded<double>(count), means.data(),
                                sds.data());
      std::copy_n(means.begin(), count, out.mean + first);
      std::copy_n(sds.begin(), count, out.sd + first);
      // The draws' own quantiles are too noisy for any smooth formula to match them.
      for (size_t r = 0; r < count; ++r)
        needs[r] = !logits.gives_sd(r, means[r]) ? Need::draws : needs_logits ? Need::quantiles : Need::nothing;
    };
    for_each_row<float>(
        rows, needs_logits ? 4 * (lanes_ + kPanel) : 0, by_moments, [&](const Row& row, float* scratch) {
          if (!std::isfinite(row.logit + row.length)) {
            for (double* column : {out.mean, out.sd, out.lower, out.upper, out.below}) {
              if (column != nullptr) column[row.index] = NAN;
            }
            return;
          }
          if (!row.is_normal) {
            const MeanAndSd moments = simd.real<Real>().probability_moments(
                row.products, row.scale, lanes, ScoredRow(row.logit, row.length * radius_),
                whitened_ ? row.length : rows.varying.bound(row.index) / kUsualBoundInSds);
            out.mean[row.index] = moments.mean;
            out.sd[row.index] = moments.sd;
          }
          if (!needs_logits) return;
          float* changes = scratch;
          simd.real<Real>().write_changes(row.products, row.scale, lanes, changes);
          if (out.lower != nullptr) {
            const auto [lower, upper] =
                simd.central_interval(changes, float_lanes, static_cast<float>(out.tail_share), scratch + lanes_);
            out.lower[row.index] = scalar::sigmoid(row.logit + lower);
            out.upper[row.index] = scalar::sigmoid(row.logit + upper);
          }
          if (out.below != nullptr)
            out.below[row.index] =
                simd.weight_under(changes, float_lanes, static_cast<float>(out.threshold_logit - row.logit));
        });
  }

  void add_totals(const Rows& rows, const std::int32_t* groups, double* const* totals) override {
    const bool has_normal_rows = shape_.has_value();
    const size_t capacity =
        std::min(std::max(kTotalsStripe, has_normal_rows ? kCellsInQuadraticTotals / padded<double>(rows.width()) : 0),
                 rows.count);
    const Buffer<Operand> packed(capacity * draws_.depth());
    const Buffer<Term> terms(capacity);
    for (size_t start = 0; start < rows.count; start += capacity) {
      const size_t length = std::min(capacity, rows.count - start);
      QuadraticTotals quadratics({groups + start, has_normal_rows ? length : 0}, rows.width());
      constexpr size_t kTask = 8 * kBlockRows;
      std::vector<size_t> counts(divide_up(length, kTask));
      parallel_ranges(threads_, length, kTask, [&](size_t first, size_t count) {
        counts[first / kTask] = sort_out(rows, groups, start, start + first, count, quadratics,
                                         &packed[first * draws_.depth()], &terms[first]);
      });
      if (has_normal_rows) quadratics.add_to(totals, unpacked_draws_, sides_, threads_);
      size_t paired = 0;
      for (size_t task = 0; task < counts.size(); paired += counts[task++]) {
        if (paired == task * kTask) continue;
        std::copy_n(&packed[task * kTask * draws_.depth()], counts[task] * draws_.depth(),
                    &packed[paired * draws_.depth()]);
        std::copy_n(&terms[task * kTask], counts[task], &terms[paired]);
      }
      if (paired > 0) add_pairs(rows, groups, packed.data(), {terms.data(), paired}, totals);
    }
  }

  void leave_one_out(const Rows& rows, LeftOut* out) override {
    const size_t draws = sides_ * lanes_;
    const auto by_draws = [&](double logit, const Observation& row, double* scratch) {
      return loops().leave_row_out(scratch, double_weights_.data(), draws, tail_, logit, row, scratch + draws);
    };
    // A normal row's ratios hardly vary, so their tail is that of the weights. Equal weights have none.
    const double pareto_k = by_draws(0, {0, 1, 1, 0}, Buffer<double>(3 * draws, 0).data()).pareto_k;
    const auto by_moments = [&](size_t first, size_t count, const LogitMoments& logits, Need* needs) {
      for (size_t r = 0; r < count; ++r) {
        const Observation row = rows.outcome.at(first + r);
        needs[r] = logits.is_normal(r, std::max(row.trials, 1.0)) ? Need::nothing : Need::draws;
        if (needs[r] == Need::nothing)
          out[first + r] =
              normal_left_out(logits.means[r], logits.variances[r], row, std::isfinite(pareto_k) ? pareto_k : 0);
      }
    };
    for_each_row<double>(rows, 3 * draws, by_moments, [&](const Row& row, double* scratch) {
      write_changes(row, scratch);
      out[row.index] = by_draws(row.logit, rows.outcome.at(row.index), scratch);
    });
  }

 private:
  /// A row of a total. If it is normal, the quadratic stands for its probability.
  struct Term {
    Row row;
    RowQuadratic quadratic;
  };

  /// Row r of the block, which is row `index` of them all.
  Row pack(WhitenedBlock& block, const LogitMoments& moments, size_t r, const Rows& rows, size_t index,
           Operand* packed) const {
    const double length = std::sqrt(moments.variances[r]) + length_like(rows.varying.bound(index), radius_);
    const double shrinking = shrinking_for(length);
    if (shrinking < 1) block.scale(r, shrinking);
    return {index,
            shrinking * block.logits()[r],
            shrinking * length,
            shrinking,
            loops().operand<Operand>().pack_row(block.row(r), rows.width(), packed),
            moments.is_quadratic(r),
            nullptr};
  }

  /// Gives `quadratics`, which begins at row `origin`, the rows that it can take. Packs the rest, and returns their
  /// number.
  size_t sort_out(const Rows& rows, const std::int32_t* groups, size_t origin, size_t start, size_t length,
                  QuadraticTotals& quadratics, Operand* packed, Term* terms) const {
    WhitenedBlock block(rows, frame_);
    size_t paired = 0;
    for (size_t first = start; first < start + length; first += kBlockRows) {
      const size_t count = std::min(kBlockRows, start + length - first);
      block.read(first, count);
      const LogitMoments logits(block, shape_);
      std::array<BlockValues, 3> means{};  // of the probability and its derivatives
      if (shape_)
        loops().normal_quadratics(logits.means.data(), logits.variances.data(), padded<double>(count), means[0].data(),
                                  means[1].data(), means[2].data());
      for (size_t r = 0; r < count; ++r) {
        const size_t index = first + r;
        const double shift = logits.means[r] - block.logits()[r];
        const double half_curvature = means[2][r] / 2;
        const RowQuadratic quadratic{
            means[0][r] - means[1][r] * shift + half_curvature * (shift * shift - logits.variances[r]),
            means[1][r] - means[2][r] * shift, half_curvature};
        if (quadratics.takes(index - origin) && logits.is_quadratic(r)) {
          quadratics.set(index - origin, block.row(r), quadratic, rows.outcome.weights.at(index));
        } else if (groups[index] >= 0) {
          if (quadratics.takes(index - origin)) quadratics.set(index - origin, nullptr, {}, 0);
          terms[paired] = {pack(block, logits, r, rows, index, packed + paired * draws_.depth()), quadratic};
          ++paired;
        }
      }
    }
    return paired;
  }

  /// Each draw's totals belong to one task, which takes the rows in order.
  void add_pairs(const Rows& rows, const std::int32_t* groups, const Operand* packed, std::span<const Term> terms,
                 double* const* totals) const {
    const RealLoops<Real>& simd = loops().real<Real>();
    parallel_ranges(threads_, draws_.count(), kPanel, [&](size_t draw, size_t draws) {
      alignas(kVectorBytes) Real products[kBlockRows * kPanel];
      const Real* scale = draws_.scale(draw / kPanel);
      for (size_t r = 0; r < terms.size(); ++r) {
        if (r % kBlockRows == 0)
          draws_.multiply(packed + r * draws_.depth(), std::min(kBlockRows, terms.size() - r), draw / kPanel, products);
        const Row& row = terms[r].row;
        const RowQuadratic& quadratic = terms[r].quadratic;
        const double weight = rows.outcome.weights.at(row.index);
        Real* own = products + r % kBlockRows * kPanel;
        add_effects(rows, row, draw, draws, own);
        for (size_t side = 0; side < sides_; ++side) {
          const Real row_scale = side == 0 ? row.scale : -row.scale;
          double* sums = totals[groups[row.index]] + side * draws_.count() + draw;
          row.is_normal ? simd.add_quadratics(own, row_scale, scale,
                                              {weight * quadratic.constant, weight * quadratic.slope,
                                               weight * quadratic.half_curvature},
                                              sums, draws)
                        : simd.add_probabilities(own, row_scale, scale, row.logit, weight, sums, draws);
        }
      }
    });
  }

  /// Calls `by_moments(first, count, moments, needs)` on each block, if some rows may be normal. Then it calls
  /// `by_draws(row, scratch)` with the products of each row that needs them, and a thread's array of `scratch_size`.
  template <class Scratch, class ByMoments, class ByDraws>
  void for_each_row(const Rows& rows, size_t scratch_size, const ByMoments& by_moments, const ByDraws& by_draws) const {
    // The more draws there are, the more rows must share each pass over them.
    const size_t shared_rows = lanes_ * draws_.depth() > 100'000 && lanes_ < 50'000 ? kBlockRows : kFewRows;
    const size_t stride = lanes_ + padded<Real>(1);  // not a power of two, which would alias in cache
    const size_t task_rows = std::min(round_up(kPairsInTask / lanes_ + 1, kBlockRows),
                                      round_up(rows.count / (8 * static_cast<size_t>(threads_)) + 1, kBlockRows));
    parallel_ranges(threads_, rows.count, task_rows, [&](size_t start, size_t length) {
      WhitenedBlock block(rows, frame_);
      const Buffer<Operand> packed(std::min(length, shared_rows) * draws_.depth());
      const Buffer<Real> products(std::min(length, shared_rows) * stride);
      const Buffer<Scratch> scratch(scratch_size);
      Row waiting[kBlockRows];
      size_t waiting_count = 0;
      const auto finish_waiting = [&] {
        for (size_t panel = 0; panel < draws_.panels() && waiting_count > 0; ++panel)
          draws_.multiply(packed.data(), waiting_count, panel, &products[panel * kPanel], stride);
        for (size_t k = 0; k < waiting_count; ++k) {
          add_effects(rows, waiting[k], 0, draws_.count(), &products[k * stride]);
          waiting[k].products = &products[k * stride];
          by_draws(waiting[k], scratch.data());
        }
        waiting_count = 0;
      };
      for (size_t first = start; first < start + length; first += kBlockRows) {
        const size_t count = std::min(kBlockRows, start + length - first);
        block.read(first, count);
        const LogitMoments moments(block, shape_);
        Need needs[kBlockRows] = {};
        if (shape_) by_moments(first, count, moments, needs);
        for (size_t r = 0; r < count; ++r) {
          if (needs[r] == Need::nothing) continue;
          Row row = pack(block, moments, r, rows, first + r, &packed[waiting_count * draws_.depth()]);
          row.is_normal = needs[r] == Need::quantiles;
          if (std::is_integral_v<Operand> && row.length * std::sqrt(rows.width()) > kLongestRowIn16Bits) {
            by_draws(multiplied_in_float(row, block.row(r), rows.width(), products.data()), scratch.data());
            continue;
          }
          waiting[waiting_count] = row;
          if (++waiting_count == shared_rows) finish_waiting();
        }
      }
      finish_waiting();
    });
  }

  /// The products have the packed draws' scales, as any others do.
  Row multiplied_in_float(Row row, const double* whitened, size_t width, Real* products) const {
    if constexpr (std::is_integral_v<Operand>) {
      std::call_once(float_draws_packed_,
                     [&] { float_draws_ = std::make_unique<PackedDraws<float>>(unpacked_draws_, width, 1); });
      const std::vector<float> cells(whitened, whitened + width);
      for (size_t panel = 0; panel < draws_.panels(); ++panel)
        float_draws_->multiply(cells.data(), 1, panel, products + panel * kPanel);
      const float* scale = draws_.scale(0);
      for (size_t s = 0; s < lanes_; ++s) products[s] /= std::max(scale[s], std::numeric_limits<float>::min());
      row.scale = 1;
      row.products = products;
    }
    return row;
  }

  void add_effects(const Rows& rows, const Row& row, size_t first_draw, size_t draws, Real* products) const {
    for (const VaryingTerm term : rows.varying.of(row.index)) {
      if (term.multiplier == 0) continue;
      loops().real<Real>().add_effect(draws_of(term, effects_, rows.varying.new_effects) + first_draw,
                                      static_cast<Real>(term.multiplier * row.shrinking), products, draws);
    }
  }

  /// Writes t for every draw, mirrored ones included.
  void write_changes(const Row& row, double* __restrict out) const {
    const Real* scale = draws_.scale(0);
    for (size_t s = 0; s < lanes_; ++s) out[s] = row.products[s] * scale[s] * row.scale;
    for (size_t s = 0; s < lanes_ * (sides_ - 1); ++s) out[lanes_ + s] = -out[s];
  }

  int threads_;
  size_t sides_;
  PackedFrame frame_;
  PackedDraws<Operand> draws_;
  size_t lanes_;
  Buffer<Real> weights_;  ///< lanes x sides, as are the next two.
  Buffer<float> float_weights_;
  Buffer<double> double_weights_;
  size_t tail_;
  double radius_;
  Cells<const float> effects_;
  bool whitened_;
  std::optional<DrawShape> shape_;
  std::vector<float> unpacked_draws_;  ///< Only if they are whitened.
  mutable std::once_flag float_draws_packed_;
  mutable std::unique_ptr<PackedDraws<float>> float_draws_;  ///< For rows that are too long for 16 bits.
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(const DrawSet& draws, int threads) {
  if (draws.arithmetic == Arithmetic::float64) return std::make_unique<CpuScorer<double>>(draws, threads);
  if (draws.arithmetic == Arithmetic::mixed && loops().int16.multiply != nullptr) {
    return std::make_unique<CpuScorer<Int16Pair>>(draws, threads);
  }
  return std::make_unique<CpuScorer<float>>(draws, threads);
}

}  // namespace logis::kernels::cpu
