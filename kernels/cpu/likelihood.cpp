// Sums over rows for batches of draws. The products of 48 rows and 64 draws live only in L1: nothing of size
// rows x draws is stored. Rows are packed a stripe at a time, and stripes are kept while the cache has room.
#include <optional>
#include <tuple>
#include <utility>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/packed.hpp"
#include "kernels/cpu/row_sums.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kStripeBytes = size_t{4} << 20U;  // shared by the threads, in L3
constexpr size_t kFloatSumRows = 16 * kBlockRows;  // rows summed in float before the sum moves to double
constexpr size_t kTasksInStripe = 128;
constexpr size_t kColumnsLikeASlope = 16;

template <class Operand>
struct Stripe {
  size_t rows = 0;
  Buffer<Operand> values;
  Buffer<RowTerms<RealOf<Operand>>> terms;
};

class CpuLikelihood final : public Likelihood {
 public:
  CpuLikelihood(Rows rows, int threads, size_t cache_bytes)
      : rows_(std::move(rows)), threads_(threads), cache_bytes_(cache_bytes) {}

  Quadratic expand(std::span<const double> point) override { return cpu::expand(rows_, point, true, threads_); }
  Quadratic expand_to_slope(std::span<const double> point) override {
    return cpu::expand(rows_, point, false, threads_);
  }
  size_t slopes_in_expansion() const override { return 1 + rows_.width() / kColumnsLikeASlope; }
  Quadratic match_moments(const Frame& gaussian) override { return cpu::match_moments(rows_, gaussian, threads_); }
  std::vector<double> evaluate(std::span<const double> points) override {
    return cpu::evaluate(rows_, points, threads_);
  }

  void set_frame(Frame frame) override {
    frame_.emplace(frame);
    stripes_ = {};
    cached_bytes_ = 0;
  }

  void remainders(Cells<const float> draws, Arithmetic arithmetic, Cells<double> out) override {
    switch (supported(arithmetic)) {
      case Arithmetic::mixed: return sum_remainders<Int16Pair>(draws.span(), out.values);
      case Arithmetic::float32: return sum_remainders<float>(draws.span(), out.values);
      case Arithmetic::float64: return sum_remainders<double>(draws.span(), out.values);
    }
  }

  void gradient_changes(Cells<const float> draws, Cells<float> out) override {
    const Loops& simd = loops();
    const size_t width = rows_.width();
    const PackedDraws<float> packed(draws.span(), width, threads_);
    const size_t chunks = chunk_count(packed.panels(), 32);
    gradient_parts_.resize(chunks * packed.padded_count() * width);
    const auto part = [&](size_t chunk, size_t panel) {
      return &gradient_parts_[(chunk * packed.panels() + panel) * width * kPanel];
    };
    bool first_stripe = true;
    for_each_stripe<float>([&](const Stripe<float>& stripe) {
      for_each_task(stripe.rows, packed.panels(), chunks, [&](size_t chunk, size_t panel, size_t start, size_t end) {
        alignas(kVectorBytes) float products[2 * kBlockRows * kPanel];
        if (first_stripe) std::fill_n(part(chunk, panel), width * kPanel, 0.F);
        for (size_t first = start; first < end; first += 2 * kBlockRows) {
          const size_t count = std::min(2 * kBlockRows, end - first);
          const float* whitened = &stripe.values[first * width];
          packed.multiply(whitened, count, panel, products);
          simd.slope_changes(products, &stripe.terms[first], count);
          simd.float32.multiply(
              {whitened, 1, width, products, kPanel, part(chunk, panel), kPanel, width, count, kPanel, true});
        }
      });
      first_stripe = false;
    });
    parallel_ranges(threads_, packed.count(), kPanel, [&](size_t first, size_t count) {
      for (size_t j = 0; j < width; ++j) {
        float* sum = &out(first, j);
        std::fill_n(sum, count, 0.F);
        for (size_t chunk = 0; chunk < chunks && !first_stripe; ++chunk) {
          const float* values = part(chunk, first / kPanel) + j * kPanel;
          for (size_t s = 0; s < count; ++s) sum[s] += values[s];
        }
      }
    });
  }

  Arithmetic supported(Arithmetic wanted) const override {
    return wanted == Arithmetic::mixed && loops().int16.multiply == nullptr ? Arithmetic::float32 : wanted;
  }

  std::string kernel(Arithmetic /*arithmetic*/) const override { return "fused"; }
  std::string device() const override { return "cpu"; }

 private:
  template <class Operand>
  void sum_remainders(std::span<const float> draws, double* out) {
    using Real = RealOf<Operand>;
    const auto add_remainders = loops().real<Real>().add_remainders;
    const PackedDraws<Operand> packed(draws, rows_.width(), threads_);
    const size_t chunks = chunk_count(packed.panels(), kTasksInStripe);
    const Buffer<double> parts(chunks * packed.padded_count() * 2, 0);
    const auto part = [&](size_t chunk, size_t panel) {
      return &parts[(chunk * packed.panels() + panel) * 2 * kPanel];
    };
    for_each_stripe<Operand>([&](const Stripe<Operand>& stripe) {
      for_each_task(stripe.rows, packed.panels(), chunks, [&](size_t chunk, size_t panel, size_t start, size_t end) {
        alignas(kVectorBytes) Real products[kBlockRows * kPanel];
        for (size_t run = start; run < end; run += kFloatSumRows) {
          alignas(kVectorBytes) Real sums[2 * kPanel] = {};
          for (size_t first = run; first < std::min(end, run + kFloatSumRows); first += kBlockRows) {
            const size_t count = std::min(kBlockRows, end - first);
            packed.multiply(&stripe.values[first * packed.depth()], count, panel, products);
            add_remainders(products, &stripe.terms[first], count, packed.scale(panel), sums);
          }
          for (size_t s = 0; s < 2 * kPanel; ++s) part(chunk, panel)[s] += sums[s];
        }
      });
    });
    std::fill_n(out, 2 * packed.count(), 0);
    for (size_t chunk = 0; chunk < chunks; ++chunk) {
      for (size_t s = 0; s < packed.count(); ++s) {
        out[s] += part(chunk, s / kPanel)[s % kPanel];
        out[packed.count() + s] += part(chunk, s / kPanel)[kPanel + s % kPanel];
      }
    }
  }

  /// Few draws make few panels, so the rows of a stripe are cut up too.
  size_t chunk_count(size_t panels, size_t tasks) const {
    return std::clamp<size_t>(std::min(tasks / panels, rows_.count / kFloatSumRows), 1, tasks);
  }

  template <class Body>
  void for_each_task(size_t rows, size_t panels, size_t chunks, const Body& body) const {
    const size_t length = round_up(divide_up(rows, chunks), kBlockRows);
    parallel_for(threads_, chunks * panels, [&](size_t task) {
      const size_t chunk = task / panels;
      body(chunk, task % panels, std::min(rows, chunk * length), std::min(rows, (chunk + 1) * length));
    });
  }

  template <class Operand, class Body>
  void for_each_stripe(const Body& body) {
    const size_t depth = depth_of<Operand>(rows_.width());
    const size_t row_bytes = depth * sizeof(Operand) + sizeof(RowTerms<RealOf<Operand>>);
    const size_t length = std::min(rows_.count, round_up(kStripeBytes / row_bytes + 1, kFloatSumRows));
    auto& cached = std::get<std::vector<Stripe<Operand>>>(stripes_);
    Stripe<Operand> passing;
    for (size_t index = 0, first = 0; first < rows_.count; ++index, first += length) {
      if (index > 0) on_progress(static_cast<double>(first) / static_cast<double>(rows_.count));
      if (index < cached.size()) {
        body(cached[index]);
        continue;
      }
      if (passing.rows == 0) passing = {0, Buffer<Operand>(length * depth), Buffer<RowTerms<RealOf<Operand>>>(length)};
      passing.rows = std::min(length, rows_.count - first);
      pack(first, passing);
      body(passing);
      if (index == cached.size() && cached_bytes_ + length * row_bytes <= cache_bytes_) {
        cached_bytes_ += length * row_bytes;
        cached.push_back(std::exchange(passing, {}));
      }
    }
  }

  template <class Operand>
  void pack(size_t first_row, Stripe<Operand>& stripe) const {
    const auto pack_row = loops().operand<Operand>().pack_row;
    const size_t width = rows_.width();
    parallel_ranges(threads_, stripe.rows, 8 * kBlockRows, [&](size_t start, size_t length) {
      WhitenedBlock block(rows_, *frame_);
      for (size_t first = start; first < start + length; first += kBlockRows) {
        const size_t count = std::min(kBlockRows, start + length - first);
        block.read(first_row + first, count);
        for (size_t r = 0; r < count; ++r) {
          auto& terms = stripe.terms[first + r];
          terms = row_terms<RealOf<Operand>>(block.logits()[r], rows_.outcome.at(first_row + first + r).total_trials());
          terms.sign *= pack_row(block.row(r), width, &stripe.values[(first + r) * depth_of<Operand>(width)]);
        }
      }
    });
  }

  Rows rows_;
  int threads_;
  size_t cache_bytes_;
  size_t cached_bytes_ = 0;
  std::optional<PackedFrame> frame_;
  std::vector<float> gradient_parts_;
  std::tuple<std::vector<Stripe<Int16Pair>>, std::vector<Stripe<float>>, std::vector<Stripe<double>>> stripes_;
};

}  // namespace

std::unique_ptr<Likelihood> make_likelihood(Rows rows, int threads, size_t cache_bytes) {
  return std::make_unique<CpuLikelihood>(std::move(rows), threads, cache_bytes);
}

}  // namespace logis::kernels::cpu
