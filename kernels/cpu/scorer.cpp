// Maps over rows. A few rows' products with all the draws stay in a thread's cache while they are reduced.
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/packed.hpp"
#include "kernels/pareto.hpp"
#include "kernels/scalar.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kFewRows = 12;  // whole register tiles
constexpr size_t kPairsInTask = size_t{1} << 21U;
constexpr double kUsualBoundInSds = 5;
constexpr size_t kTotalsStripe = 100 * kBlockRows;

template <class Operand>
class CpuScorer final : public Scorer {
  using Real = RealOf<Operand>;

  struct Row {
    size_t index;
    double logit;
    double length;  ///< Of the whitened row, with what stands for its varying terms.
    double shrinking;
    Real scale;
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
        whitened_(!set.frame.factor.empty()) {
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
    for_each_row<float>(rows, needs_logits ? 4 * (lanes_ + kPanel) : 0, [&](const Row& row, float* scratch) {
      if (!std::isfinite(row.logit + row.length)) {
        for (double* column : {out.mean, out.sd, out.lower, out.upper, out.below}) {
          if (column != nullptr) column[row.index] = NAN;
        }
        return;
      }
      const MeanAndSd moments = simd.real<Real>().probability_moments(
          row.products, row.scale, lanes, ScoredRow(row.logit, row.length * radius_),
          whitened_ ? row.length : rows.varying.bound(row.index) / kUsualBoundInSds);
      out.mean[row.index] = moments.mean;
      out.sd[row.index] = moments.sd;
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
    const Loops& simd = loops();
    const size_t capacity = std::min(kTotalsStripe, rows.count);
    const Buffer<Operand> packed(capacity * draws_.depth());
    std::vector<Row> stripe(capacity);
    for (size_t start = 0; start < rows.count; start += capacity) {
      const size_t length = std::min(capacity, rows.count - start);
      parallel_ranges(threads_, length, kBlockRows, [&](size_t first, size_t count) {
        WhitenedBlock block(rows, frame_);
        pack(block, rows, start + first, count, &packed[first * draws_.depth()], &stripe[first]);
      });
      // Each draw's totals belong to one task, which takes the rows in order.
      parallel_ranges(threads_, draws_.count(), kPanel, [&](size_t draw, size_t draws) {
        alignas(kVectorBytes) Real products[kBlockRows * kPanel];
        for (size_t r = 0; r < length; ++r) {
          if (r % kBlockRows == 0) {
            draws_.multiply(&packed[r * draws_.depth()], std::min(kBlockRows, length - r), draw / kPanel, products);
          }
          const Row& row = stripe[r];
          if (groups[row.index] >= 0) add_effects(rows, row, draw, draws, products + r % kBlockRows * kPanel);
          for (size_t side = 0; side < sides_ && groups[row.index] >= 0; ++side) {
            simd.real<Real>().add_probabilities(products + r % kBlockRows * kPanel, side == 0 ? row.scale : -row.scale,
                                                draws_.scale(draw / kPanel), row.logit,
                                                rows.outcome.weights.at(row.index),
                                                totals[groups[row.index]] + side * draws_.count() + draw, draws);
          }
        }
      });
    }
  }

  void leave_one_out(const Rows& rows, LeftOut* out) override {
    const size_t count = sides_ * lanes_;
    for_each_row<double>(rows, 3 * count, [&](const Row& row, double* scratch) {
      write_changes(row, scratch);
      out[row.index] = loops().leave_row_out(scratch, double_weights_.data(), count, tail_, row.logit,
                                             rows.outcome.at(row.index), scratch + count);
    });
  }

 private:
  void pack(WhitenedBlock& block, const Rows& rows, size_t first, size_t count, Operand* packed, Row* out) const {
    const auto pack_row = loops().operand<Operand>().pack_row;
    block.read(first, count);
    for (size_t r = 0; r < count; ++r) {
      const double length = std::sqrt(block.squared_length(r)) + length_like(rows.varying.bound(first + r), radius_);
      const double shrinking = shrinking_for(length);
      if (shrinking < 1) block.scale(r, shrinking);
      out[r] = {first + r,
                shrinking * block.logit(r),
                shrinking * length,
                shrinking,
                pack_row(block.row(r), rows.width(), packed + r * draws_.depth()),
                nullptr};
    }
  }

  /// Calls `body(row, scratch)` with the row's products, and a thread's array of `scratch_size` values.
  template <class Scratch, class Body>
  void for_each_row(const Rows& rows, size_t scratch_size, const Body& body) const {
    // The more draws there are, the more rows must share each pass over them.
    const size_t shared_rows = lanes_ * draws_.depth() > 100'000 && lanes_ < 50'000 ? kBlockRows : kFewRows;
    const size_t stride = lanes_ + padded<Real>(1);  // not a power of two, which would alias in cache
    const size_t task_rows = std::min(round_up(kPairsInTask / lanes_ + 1, kBlockRows),
                                      round_up(rows.count / (8 * static_cast<size_t>(threads_)) + 1, kBlockRows));
    parallel_ranges(threads_, rows.count, task_rows, [&](size_t start, size_t length) {
      WhitenedBlock block(rows, frame_);
      const Buffer<Operand> packed(std::min(length, kBlockRows) * draws_.depth());
      const Buffer<Real> products(std::min(length, shared_rows) * stride);
      const Buffer<Scratch> scratch(scratch_size);
      Row prepared[kBlockRows];
      for (size_t first = start; first < start + length; first += kBlockRows) {
        const size_t count = std::min(kBlockRows, start + length - first);
        pack(block, rows, first, count, packed.data(), prepared);
        for (size_t r = 0; r < count; ++r) {
          for (size_t panel = 0; panel < draws_.panels() && r % shared_rows == 0; ++panel) {
            draws_.multiply(&packed[r * draws_.depth()], std::min(shared_rows, count - r), panel,
                            &products[panel * kPanel], stride);
          }
          add_effects(rows, prepared[r], 0, draws_.count(), &products[r % shared_rows * stride]);
          prepared[r].products = &products[r % shared_rows * stride];
          body(prepared[r], scratch.data());
        }
      }
    });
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
