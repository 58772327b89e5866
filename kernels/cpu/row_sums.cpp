#include "kernels/cpu/row_sums.hpp"

#include "kernels/cpu/packed.hpp"
#include "kernels/site.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kGramRows = 96;
constexpr size_t kBand = 288;  // rows of the Gram matrix in one task; a multiple of any tile's columns

/// Cuts rows into at most `most` chunks, by their number alone.
size_t chunk_length(size_t rows, size_t most) {
  return round_up(std::max<size_t>(divide_up(rows, std::max<size_t>(most, 1)), 4 * kGramRows), kGramRows);
}

/// Sums slope * x and curvature * x x'. `terms(first, count, x, slope, curvature)` fills both for a block of rows, and
/// returns the block's value.
template <class Terms>
Quadratic sum_quadratics(const Rows& rows, bool with_curvature, int threads, const Terms& terms) {
  const Loops& simd = loops();
  const size_t width = rows.width();
  const size_t stride = padded<double>(width);
  const size_t chunk =
      chunk_length(rows.count, std::min<size_t>(64, (size_t{1} << 21U) / ((with_curvature ? width : 1) * width)));
  const size_t chunks = divide_up(rows.count, chunk);
  const size_t tile = padded<double>(simd.tile_columns);
  const size_t bands = with_curvature ? divide_up(width, kBand) : 1;
  const size_t height = with_curvature ? width : 0;
  const size_t part_size = (height + 2) * stride;  // the lower triangle, the gradient, the value
  const Buffer<double> parts(chunks * part_size, 0);

  parallel_for(threads, chunks * bands, [&](size_t task) {
    const size_t band = (bands - 1 - task / chunks) * kBand;  // the longest first
    const size_t band_end = std::min(width, band + kBand);
    const size_t band_stride = padded<double>(band_end - band);
    const size_t start = task % chunks * chunk;
    const size_t end = std::min(rows.count, start + chunk);
    double* part = &parts[task % chunks * part_size];
    const Buffer<double> x(kGramRows * stride, 0);
    const Buffer<double> scaled(kGramRows * band_stride);
    double slope[kGramRows];
    double curvature[kGramRows];
    for (size_t first = start; first < end; first += kGramRows) {
      const size_t count = std::min(kGramRows, end - first);
      simd.real64.read_rows(rows, first, count, x.data(), stride);
      const double value = terms(first, count, x.data(), slope, curvature);
      if (band == 0) {
        part[(height + 1) * stride] += value;
        simd.float64.multiply({slope, 0, 1, x.data(), stride, part + height * stride, stride, 1, count, stride, true});
      }
      if (!with_curvature) continue;
      simd.scale_rows(&x[band], stride, curvature, count, band_stride, scaled.data(), band_stride);
      for (size_t column = 0; column < band_end; column += tile) {
        const size_t row = std::max(band, column);
        simd.float64.multiply({&scaled[row - band], 1, band_stride, &x[column], stride, part + row * stride + column,
                               stride, band_end - row, count, std::min(tile, stride - column), true});
      }
    }
  });

  for (size_t c = 1; c < chunks; ++c) {
    for (size_t i = 0; i < part_size; ++i) parts[i] += parts[c * part_size + i];
  }
  Quadratic sum{0, std::vector<double>(width), std::vector<double>(height * width)};
  if (chunks == 0) return sum;
  sum.value = parts[(height + 1) * stride];
  for (size_t i = 0; i < width; ++i) {
    sum.gradient[i] = parts[height * stride + i];
    for (size_t j = 0; j <= i && with_curvature; ++j)
      sum.curvature[i * width + j] = sum.curvature[j * width + i] = parts[i * stride + j];
  }
  return sum;
}

}  // namespace

Quadratic expand(const Rows& rows, std::span<const double> point, bool with_curvature, int threads) {
  const Loops& simd = loops();
  const size_t stride = padded<double>(rows.width());
  const Buffer<double> theta(stride, 0);
  std::copy(point.begin(), point.end(), theta.data());
  return sum_quadratics(rows, with_curvature, threads,
                        [&](size_t first, size_t count, const double* x, double* slope, double* curvature) {
                          double logit[kGramRows] = {};
                          double successes[kGramRows] = {};
                          double failures[kGramRows] = {};
                          simd.dots(x, stride, theta.data(), 0, count, logit);
                          for (size_t r = 0; r < count; ++r) {
                            const Observation row = rows.outcome.at(first + r);
                            logit[r] += row.offset;
                            successes[r] = row.total_successes();
                            failures[r] = row.total_failures();
                          }
                          return simd.newton_terms(logit, successes, failures, padded<double>(count), slope, curvature);
                        });
}

Quadratic match_moments(const Rows& rows, const Frame& gaussian, int threads) {
  const PackedFrame frame(gaussian);
  const Buffer<double> slopes(rows.count);
  const Buffer<double> curvatures(rows.count);
  parallel_ranges(threads, rows.count, 2 * kBlockRows, [&](size_t start, size_t length) {
    WhitenedBlock block(rows, frame);
    for (size_t first = start; first < start + length; first += kBlockRows) {
      const size_t count = std::min(kBlockRows, start + length - first);
      block.read(first, count);
      const BlockValues variances = block.squared_lengths();
      for (size_t r = 0; r < count; ++r) {
        const Site site = row_site(rows.outcome.at(first + r), block.logits()[r], variances[r]);
        slopes[first + r] = site.slope;
        curvatures[first + r] = site.curvature;
      }
    }
  });
  return sum_terms(rows, slopes.data(), curvatures.data(), threads);
}

Quadratic sum_terms(const Rows& rows, const double* slopes, const double* curvatures, int threads) {
  return sum_quadratics(rows, true, threads,
                        [&](size_t first, size_t count, const double*, double* slope, double* curvature) {
                          std::copy_n(slopes + first, count, slope);
                          std::copy_n(curvatures + first, count, curvature);
                          return 0.0;
                        });
}

std::vector<double> evaluate(const Rows& rows, std::span<const double> points, int threads) {
  const Loops& simd = loops();
  const size_t width = rows.width();
  const size_t count = points.size() / width;
  const size_t lanes = padded<double>(count);
  const Buffer<double> theta(width * lanes, 0);
  for (size_t i = 0; i < points.size(); ++i) theta[i % width * lanes + i / width] = points[i];

  const size_t chunk = chunk_length(rows.count, 64);
  const size_t chunks = divide_up(rows.count, chunk);
  const Buffer<double> parts(chunks * lanes, 0);
  parallel_ranges(threads, rows.count, chunk, [&](size_t start, size_t length) {
    const Buffer<double> x(kBlockRows * width);
    const Buffer<double> logits(kBlockRows * lanes);
    const Buffer<double> sums(lanes, 0);
    for (size_t first = start; first < start + length; first += kBlockRows) {
      const size_t block = std::min(kBlockRows, start + length - first);
      simd.real64.read_rows(rows, first, block, x.data(), width);
      simd.float64.multiply({x.data(), width, 1, theta.data(), lanes, logits.data(), lanes, block, width, lanes});
      Observation observations[kBlockRows];
      for (size_t r = 0; r < block; ++r) observations[r] = rows.outcome.at(first + r);
      simd.add_log_likelihoods(logits.data(), lanes, observations, block, sums.data());
    }
    std::copy_n(sums.data(), lanes, &parts[start / chunk * lanes]);
  });

  std::vector<double> total(count);
  for (size_t c = 0; c < chunks; ++c) {
    for (size_t s = 0; s < count; ++s) total[s] += parts[c * lanes + s];
  }
  return total;
}

}  // namespace logis::kernels::cpu
