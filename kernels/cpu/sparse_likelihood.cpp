// The sums over sparse rows. They are taken in the columns as they are, since whitening would fill the rows in.
#include "kernels/cpu/multiply.hpp"
#include "kernels/cpu/packed.hpp"
#include "kernels/cpu/sparse_rows.hpp"
#include "kernels/site.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kMostSparseChunks = 8;
constexpr size_t kCellsInSparseParts = size_t{1} << 21U;
constexpr size_t kSparseStripe = 1024 * kBlockRows;  // between reports of progress
constexpr size_t kSparseRowsInFloatSum = 16 * kBlockRows;

class SparseLikelihood final : public Likelihood {
 public:
  SparseLikelihood(SparseRows rows, OutcomeColumns outcome, std::unique_ptr<Likelihood> dense, int threads)
      : rows_(std::move(rows)),
        outcome_(outcome),
        dense_(std::move(dense)),
        threads_(threads),
        count_(rows_.starts.size() - 1),
        width_(rows_.usual.size()) {
    dense_->on_progress = [this](double share) { on_progress(share); };
  }

  Quadratic expand(std::span<const double> point) override {
    const std::vector<double> theta = rows_.extended({point.begin(), point.end()});
    return sum_quadratics([&](size_t first, size_t count, BlockValues& slopes, BlockValues& curvatures) {
      std::array<BlockValues, 3> terms{};
      auto& [logits, successes, failures] = terms;
      for (size_t r = 0; r < count; ++r) {
        const Observation row = outcome_.at(first + r);
        std::tie(logits[r], successes[r], failures[r]) =
            std::tuple(logit(first + r, theta), row.total_successes(), row.total_failures());
      }
      return loops().newton_terms(logits.data(), successes.data(), failures.data(), padded<double>(count),
                                  slopes.data(), curvatures.data());
    });
  }

  Quadratic match_moments(const Frame& gaussian) override {
    const std::vector<double> theta = rows_.extended(gaussian.centre);
    const std::vector<double> factor = extended_factor(gaussian);
    const size_t size = width_ + 1;
    std::vector<double> covariance(size * size);
    multiply<double>({factor.data(), size, width_, width_, 1}, {factor.data(), width_, size, 1, width_},
                     covariance.data(), threads_);
    return sum_quadratics([&](size_t first, size_t count, BlockValues& slopes, BlockValues& curvatures) {
      for (size_t r = 0; r < count; ++r) {
        double variance = 0;
        for (const SparseEntry& entry : rows_.row(first + r))
          variance += entry.value * dot(first + r, &covariance[entry.column * size]);
        const Site site = row_site(outcome_.at(first + r), logit(first + r, theta), std::max(variance, 0.0));
        std::tie(slopes[r], curvatures[r]) = std::tie(site.slope, site.curvature);
      }
      return 0.0;
    });
  }

  /// The audit is thus also one of the entries.
  std::vector<double> evaluate(std::span<const double> points) override { return dense_->evaluate(points); }

  void set_frame(Frame frame) override {
    const std::vector<double> theta = rows_.extended(frame.centre);
    factor_ = extended_factor(frame);
    terms_ = Buffer<RowTerms<float>>(count_);
    parallel_ranges(threads_, count_, kSparseRowsInFloatSum, [&](size_t first, size_t count) {
      for (size_t r = first; r < first + count; ++r)
        terms_[r] = row_terms<float>(logit(r, theta), outcome_.at(r).total_trials());
    });
    dense_->set_frame(std::move(frame));
  }

  void remainders(Cells<const float> draws, Arithmetic arithmetic, Cells<double> out) override {
    if (arithmetic == Arithmetic::float64) return dense_->remainders(draws, arithmetic, out);
    const std::vector<double> whitened(draws.values, draws.values + draws.size());
    std::vector<double> deviations((width_ + 1) * draws.rows);
    multiply<double>({factor_.data(), width_ + 1, width_, width_, 1},
                     {whitened.data(), width_, draws.rows, draws.rows, 1}, deviations.data(), threads_);
    const PackedDraws<float> packed(std::vector<float>(deviations.begin(), deviations.end()), width_ + 1, threads_);
    std::fill_n(out.values, 2 * draws.rows, 0);
    for (size_t start = 0; start < count_; start += kSparseStripe) {
      if (start > 0) on_progress(static_cast<double>(start) / static_cast<double>(count_));
      const size_t end = std::min(count_, start + kSparseStripe);
      parallel_ranges(threads_, draws.rows, kPanel, [&](size_t draw, size_t count) {
        for (size_t run = start; run < end; run += kSparseRowsInFloatSum) {
          const std::array sums =
              sum_remainders(packed, draw / kPanel, run, std::min(end, run + kSparseRowsInFloatSum));
          for (size_t s = 0; s < count; ++s) {
            out(draw + s, 0) += sums[s];
            out(draw + s, 1) += sums[kPanel + s];
          }
        }
      });
    }
  }

  void gradient_changes(Cells<const float> draws, Cells<float> out) override { dense_->gradient_changes(draws, out); }
  Arithmetic supported(Arithmetic wanted) const override { return std::max(wanted, Arithmetic::float32); }
  std::string kernel(Arithmetic arithmetic) const override { return dense_->kernel(arithmetic); }
  std::string device() const override { return dense_->device(); }

 private:
  double dot(size_t r, const double* values) const {
    double sum = 0;
    for (const SparseEntry& entry : rows_.row(r)) sum += entry.value * values[entry.column];
    return sum;
  }

  double logit(size_t r, const std::vector<double>& theta) const {
    return dot(r, theta.data()) + outcome_.offsets.at(r);
  }

  /// Row-major, with a last row for the usual one.
  std::vector<double> extended_factor(const Frame& frame) const {
    std::vector<double> factor(width_ * width_);
    for (size_t j = 0; j < width_; ++j) {
      for (size_t k = j; k < width_; ++k)
        factor[j * width_ + k] = frame.factor.empty() ? static_cast<double>(j == k) : frame.factor[k * width_ + j];
    }
    return rows_.extended(std::move(factor));
  }

  std::array<float, 2 * kPanel> sum_remainders(const PackedDraws<float>& packed, size_t panel, size_t start,
                                               size_t end) const {
    alignas(kVectorBytes) float products[kBlockRows * kPanel];
    std::array<float, 2 * kPanel> sums{};
    for (size_t first = start; first < end; first += kBlockRows) {
      const size_t count = std::min(kBlockRows, end - first);
      loops().multiply_sparse(rows_.entries.data(), &rows_.starts[first], count, packed.panel(panel), products);
      loops().real32.add_remainders(products, &terms_[first], count, packed.scale(panel), sums.data());
    }
    return sums;
  }

  /// `terms(first, count, slopes, curvatures)` fills both for a block of rows, and returns the block's value.
  template <class Terms>
  Quadratic sum_quadratics(const Terms& terms) const {
    const size_t size = width_ + 1;
    const size_t part_size = (size + 1) * size + 1;  // the lower triangle, the gradient, the value
    const size_t chunk = round_up(
        divide_up(count_, std::clamp<size_t>(kCellsInSparseParts / part_size, 2, kMostSparseChunks)), kBlockRows);
    std::vector<std::vector<double>> parts(divide_up(count_, chunk));
    parallel_ranges(threads_, count_, chunk, [&](size_t start, size_t length) {
      std::vector<double>& part = parts[start / chunk] = std::vector<double>(part_size);
      BlockValues slopes;
      BlockValues curvatures;
      for (size_t r = 0; r < length; ++r) {
        if (r % kBlockRows == 0) part.back() += terms(start + r, std::min(kBlockRows, length - r), slopes, curvatures);
        const std::span<const SparseEntry> row = rows_.row(start + r);
        for (size_t a = 0; a < row.size(); ++a) {
          part[size * size + row[a].column] += slopes[r % kBlockRows] * row[a].value;
          const double weight = curvatures[r % kBlockRows] * row[a].value;
          double* sums = &part[row[a].column * size];
          for (size_t b = 0; b <= a; ++b) sums[row[b].column] += weight * row[b].value;
        }
      }
    });
    std::vector<double>& all = parts[0];
    for (const std::vector<double>& part : std::span(parts).subspan(1))
      std::ranges::transform(all, part, all.begin(), std::plus());

    const std::vector<double>& usual = rows_.usual;
    const double* with_usual = &all[width_ * size];
    Quadratic sum{all.back(), std::vector<double>(width_), std::vector<double>(width_ * width_)};
    for (size_t i = 0; i < width_; ++i) {
      sum.gradient[i] = all[size * size + i] + usual[i] * all[size * size + width_];
      for (size_t j = 0; j <= i; ++j) {
        sum.curvature[i * width_ + j] = sum.curvature[j * width_ + i] =
            all[i * size + j] + usual[i] * with_usual[j] + usual[j] * (with_usual[i] + usual[i] * with_usual[width_]);
      }
    }
    return sum;
  }

  SparseRows rows_;
  OutcomeColumns outcome_;
  std::unique_ptr<Likelihood> dense_;
  int threads_;
  size_t count_;
  size_t width_;
  std::vector<double> factor_;
  Buffer<RowTerms<float>> terms_;
};

}  // namespace

std::unique_ptr<Likelihood> make_sparse_likelihood(SparseRows rows, OutcomeColumns outcome,
                                                   std::unique_ptr<Likelihood> dense, int threads) {
  return std::make_unique<SparseLikelihood>(std::move(rows), outcome, std::move(dense), threads);
}

}  // namespace logis::kernels::cpu
