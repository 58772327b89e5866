// Maps over rows, with the draws kept on the device. Means and sds come from the fused kernel where it serves; all else
// takes a row's logits from a cuBLAS tile of some rows.
#include <algorithm>
#include <utility>

#include "kernels/cuda/algorithms.cuh"
#include "kernels/cuda/checks/scores.hpp"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/leave_one_out.cuh"
#include "kernels/cuda/probe.cuh"
#include "kernels/cuda/totals.cuh"
#include "kernels/parallel.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kScoredRowsInCheck = 8;
constexpr size_t kLeftOutRowsInCheck = 2;
constexpr size_t kDrawsInTotalsCheck = 16;
constexpr size_t kSlabsOfDraws = 4;  // fixed, so that a row's sums do not depend on the size of its batch

constexpr double* Scores::*kScoreColumns[] = {&Scores::mean, &Scores::sd, &Scores::lower, &Scores::upper,
                                              &Scores::below};

Scores from_row(Scores scores, size_t row) {
  for (const auto column : kScoreColumns) {
    if (scores.*column != nullptr) scores.*column += row;
  }
  return scores;
}

/// Enough rows to fill more than a segment, from `start` on and around again. Some slot must not be negative.
std::vector<size_t> rows_of_one_slot(std::span<const std::int32_t> slots, size_t start) {
  std::vector<size_t> rows;
  for (size_t k = 0; k < slots.size() && rows.size() <= Segments::kLongest; ++k) {
    const size_t r = (start + k) % slots.size();
    if (rows.empty() ? slots[r] >= 0 : slots[r] == slots[rows.front()]) rows.push_back(r);
  }
  return rows;
}

template <class Operand>
class CudaScorer final : public Scorer {
  using Real = RealOf<Operand>;
  using Sums = ProbabilitySums<Real>;

  struct Prepared {
    Stripe stripe;
    const RowGeometry* geometry;
    Vectors<Operand> rows;
    VaryingRows varying;
  };

 public:
  CudaScorer(Session& session, const DrawSet& set)
      : session_(session),
        checker_(set),
        sides_(set.sides()),
        tail_(pareto_tail_length(set.count)),
        radius_(set.radius) {
    std::vector<CoupleWeights<Real>> couples(round_up(set.stored, kVectorPadding), {0, 0});
    for (size_t s = 0; s < set.stored; ++s) {
      couples[s] = {static_cast<Real>(set.weights[s]),
                    static_cast<Real>(sides_ == 2 ? set.weights[set.stored + s] : 0)};
    }
    session_.run([&] {
      frame_ = DeviceFrame(session_, set.frame);
      draws_ = pack_draws<Operand>(session_, session_.upload(set.draws).reshaped(set.stored, set.width()));
      couples_ = session_.upload<CoupleWeights<Real>>(couples);
      weights_ = session_.upload<double>(set.weights);
      effects_ = upload_effects(set.effects);
      if constexpr (sizeof(Operand) == 2) fused_ = can_fuse<Sums>(session_, set.width());
      session_.wait();
    });
  }

  void score(const Rows& all, const Scores& out) override {
    if (all.count == 0) return;
    Rows rows = all;
    rows.outcome = {.offsets = all.outcome.offsets};  // the rest need not travel
    session_.run([&] {
      for_each_prepared(rows, [&](const Prepared& prepared) {
        const Scores part = from_row(out, prepared.stripe.first);
        rows.on_device ? score_stripe(prepared, part) : score_for_host(prepared, part);
      });
      check_scores(rows, out);
      session_.wait();
    });
  }

  void add_totals(const Rows& all, const std::int32_t* groups, double* const* totals) override {
    Rows rows = all;
    rows.outcome = {.weights = all.outcome.weights, .offsets = all.outcome.offsets};
    std::vector<std::int32_t> present(groups, groups + rows.count);
    std::erase_if(present, [](std::int32_t group) { return group < 0; });
    std::ranges::sort(present);
    present.erase(std::unique(present.begin(), present.end()), present.end());
    if (present.empty()) return;
    std::vector<std::int32_t> slots(rows.count, -1);
    for (size_t r = 0; r < rows.count; ++r) {
      if (groups[r] >= 0)
        slots[r] = static_cast<std::int32_t>(std::ranges::lower_bound(present, groups[r]) - present.begin());
    }

    std::vector<size_t> sampled;
    const Fetched<double> sums = session_.run([&] {
      sampled = rows_of_one_slot(slots, session_.pick(rows.count).first);
      for (const size_t r : sampled) slots[r] = static_cast<std::int32_t>(present.size());
      return sum_groups(rows, slots, present.size(), sampled);
    });
    const size_t draws = weights_.rows;
    for (size_t slot = 0; slot <= present.size(); ++slot) {
      double* total = totals[slot < present.size() ? present[slot] : groups[sampled.front()]];
      for (size_t s = 0; s < draws; ++s) total[s] += (*sums)[slot * draws + s];
    }
  }

  void leave_one_out(const Rows& rows, LeftOut* out) override {
    session_.run([&] {
      // The ranked tails of all the rows are held at once, so that there are enough threads to fit them.
      const size_t length = session_.settings().tile_bytes / (LeaveOneOut::room_for(tail_) * sizeof(TailEntry)) + 1;
      for (size_t first = 0; first < rows.count; first += length)
        leave_out(rows.slice(first, std::min(length, rows.count - first)), out + first);
      session_.wait();
    });
  }

 private:
  Array<float> upload_effects(Cells<const float> effects) {
    if (effects.size() == 0) return {nullptr, 0, 0};
    return {session_.upload(effects.span()).memory(), effects.rows, effects.columns};
  }

  std::function<SampledRow()> sample_row(const Rows& rows, size_t r) {
    return [row = fetch_rows(session_, rows.slice(r, 1)), varying = rows.varying.from(r)] {
      return SampledRow{row(), varying};
    };
  }

  void score_for_host(const Prepared& prepared, const Scores& out) {
    const size_t count = prepared.stripe.count;
    std::vector<Array<double>> columns;
    Scores staged = out;
    for (const auto column : kScoreColumns) {
      if (out.*column != nullptr) staged.*column = columns.emplace_back(session_.make<double>(count)).values;
    }
    score_stripe(prepared, staged);
    for (const auto column : kScoreColumns) {
      if (out.*column != nullptr) session_.fetch(staged.*column, {out.*column, count});
    }
  }

  void score_stripe(const Prepared& prepared, const Scores& out) {
    const auto residents = session_.make<typename Sums::Resident>(prepared.rows.padded);
    prepare_moments<Real>(session_.stream(), prepared.geometry, prepared.rows.count, radius_, residents.values);
    if constexpr (sizeof(Operand) == 2) {
      if (fused_) {
        const Array<float> partials =
            fused_partial_sums(session_, prepared.rows, draws_, Sums{residents.values, couples_.values, sides_ == 2},
                               [&](size_t /*blocks*/) { return divide_up(draws_.count, kSlabsOfDraws); });
        finish_moments(session_.stream(), prepared.geometry, prepared.rows.count, radius_, out, SumsOfSlabs{partials});
      }
    }
    const bool needs_logits = out.lower != nullptr || out.below != nullptr;
    if (fused_ && !needs_logits) return;
    for_each_row_tile(prepared, 0, [&](size_t first, const RowTile<Real>& tile) {
      if (needs_logits) score_distributions(session_.stream(), tile, couples_.values, from_row(out, first));
      if (fused_) return;
      const ChangeTerm<Real> term{{residents.values + first, couples_.values, sides_ == 2}, tile.products};
      const auto sums = reduce_segments(session_, tile.products.rows / term.kDraws, tile.rows, term);
      finish_moments(session_.stream(), tile.geometry, tile.rows, radius_, from_row(out, first),
                     Cells<typename ChangeTerm<Real>::Sum>(sums));
    });
  }

  /// Of the values that the caller gets, once they are there.
  void check_scores(const Rows& rows, const Scores& out) {
    struct Sampled {
      std::function<SampledRow()> row;
      Scores scores;
      Fetched<double> copy;
    };
    std::vector<Sampled> sample;
    for (size_t k = 0; k < std::min(kScoredRowsInCheck, rows.count); ++k) {
      const size_t r = k == 0 ? rows.count - 1 : session_.random_word() % rows.count;
      Sampled& one = sample.emplace_back(Sampled{sample_row(rows, r), from_row(out, r), nullptr});
      if (!rows.on_device) continue;
      Probe cells;
      for (const auto column : kScoreColumns) {
        if (out.*column != nullptr) cells.add(Cells<double>{one.scores.*column, 1});
      }
      one.copy = cells.fetch(session_);
      double* next = one.copy->data();
      for (const auto column : kScoreColumns) {
        if (out.*column != nullptr) one.scores.*column = next++;
      }
    }
    session_.then([this, sample = std::move(sample)] {
      parallel_for(session_.settings().threads, sample.size(),
                   [&](size_t k) { checker_.check_scores(sample[k].row(), sample[k].scores); });
    });
  }

  /// Draws x slots, and then the slot of the rows to be checked.
  Fetched<double> sum_groups(const Rows& rows, std::span<const std::int32_t> slots, size_t slot_count,
                             std::span<const size_t> checked) {
    const Array<double> totals = session_.zeros<double>(weights_.rows, slot_count + 1);
    for_each_prepared(rows, [&](const Prepared& prepared) {
      for_each_row_tile(prepared, totals.rows * sizeof(double), [&](size_t first, const RowTile<Real>& tile) {
        add_to_totals(session_, tile, prepared.stripe.observations + first,
                      Segments(slots.subspan(prepared.stripe.first + first, tile.rows)), totals);
      });
    });
    std::vector<std::function<SampledRow()>> sampled;
    for (const size_t r : checked) sampled.push_back(sample_row(rows, r));
    Fetched<double> sums = session_.fetch(totals);
    session_.then([&] {
      std::vector<SampledRow> members;
      members.reserve(sampled.size());
      for (const auto& row : sampled) members.push_back(row());
      const Range draws = session_.pick(totals.rows, kDrawsInTotalsCheck);
      checker_.check_total(members, draws.first,
                           std::span(*sums).subspan(slot_count * totals.rows + draws.first, draws.count));
    });
    session_.wait();
    return sums;
  }

  void leave_out(const Rows& rows, LeftOut* out) {
    const Range sampled = session_.pick(rows.count, kLeftOutRowsInCheck);
    for_each_prepared(rows, [&](const Prepared& prepared) {
      const Stripe& stripe = prepared.stripe;
      const LeaveOneOut loo(session_, stripe.count, tail_);
      for_each_row_tile(prepared, weights_.rows * sizeof(double), [&](size_t first, const RowTile<Real>& tile) {
        loo.rank_ratios(tile, first, stripe.observations, weights_.values);
        for (size_t r = sampled.first; r < sampled.first + sampled.count; ++r) {
          const size_t own = r - stripe.first - first;
          if (own >= tile.rows) continue;
          session_.then([this, found = out + r, row = sample_row(rows, r),
                         geometry = session_.fetch(Cells<const RowGeometry>{tile.geometry + own, 1}),
                         products = probe(session_, {tile.products.column(own).slice(0, tile.stored)})] {
            for (double& product : *products) product *= geometry->front().length;
            checker_.check_left_out(row(), geometry->front().logit, *products, *found);
          });
        }
      });
      const Array<LeftOut> results = session_.make<LeftOut>(stripe.count);
      loo.finish(prepared.geometry, stripe.observations, results.values);
      session_.fetch(results.values, {out + stripe.first, stripe.count});
    });
  }

  template <class Body>
  void for_each_prepared(const Rows& rows, const Body& body) {
    const size_t in_row = rows.varying.terms_in_row;
    const Array<float> new_effects = upload_effects(rows.varying.new_effects);
    Array<VaryingTerm> terms;
    Array<double> bounds;
    if (in_row > 0) {
      terms = session_.upload(std::span(rows.varying.terms, rows.count * in_row));
      bounds = session_.upload(std::span(rows.varying.bounds, rows.count));
    }
    Feed(session_, rows, Feed::Use::one_pass).for_each_stripe([&](const Stripe& stripe) {
      const Array<RowGeometry> geometry = session_.make<RowGeometry>(stripe.count);
      const VaryingRows varying = VaryingRows{in_row, terms.values, bounds.values, new_effects}.from(stripe.first);
      Vectors<Operand> packed;
      frame_.whiten(session_, stripe, [&](const WhitenedRows& whitened) {
        packed = pack_unit_rows<Operand>(session_, stripe, whitened, varying, radius_, geometry.values);
      });
      body(Prepared{stripe, geometry.values, packed, varying});
    });
  }

  /// `row_bytes` is what the body needs for each row beside its products.
  template <class Body>
  void for_each_row_tile(const Prepared& prepared, size_t row_bytes, const Body& body) {
    constexpr size_t kAligned = 8;  // as tensor cores want
    const size_t draws = round_up(draws_.count, kAligned);
    const size_t most =
        round_up(session_.settings().tile_bytes / std::max(draws * sizeof(Real), row_bytes) + 1, kAligned);
    for (size_t first = 0; first < prepared.rows.count; first += most) {
      const size_t count = std::min(most, prepared.rows.count - first);
      const Array<Real> products =
          dot_products<Real>(session_, draws_, {0, draws}, prepared.rows, {first, round_up(count, kAligned)});
      if (prepared.varying.terms_in_row > 0) {
        add_effects<Real>(session_.stream(), prepared.varying.from(first), effects_, prepared.geometry + first,
                          products.slice(0, draws_.count).column(0, count));
      }
      body(first, RowTile<Real>{products, count, draws_.count, sides_, prepared.geometry + first});
    }
  }

  Session& session_;
  ScoreChecker checker_;
  size_t sides_;
  size_t tail_;
  double radius_;
  bool fused_ = false;
  DeviceFrame frame_;
  Vectors<Operand> draws_;
  Array<CoupleWeights<Real>> couples_;
  Array<double> weights_;
  Array<float> effects_;
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(Session& session, const DrawSet& draws) {
  if (draws.arithmetic == Arithmetic::float64) return std::make_unique<CudaScorer<double>>(session, draws);
  if (draws.arithmetic == Arithmetic::float32) return std::make_unique<CudaScorer<float>>(session, draws);
  return std::make_unique<CudaScorer<__half>>(session, draws);
}

}  // namespace logis::kernels::cuda
