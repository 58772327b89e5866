#include "kernels/cuda/checks/sums.hpp"

#include <random>

#include "kernels/cuda/checks/compare.hpp"
#include "kernels/cuda/checks/dot.hpp"
#include "kernels/site.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kSampledSites = 4;
constexpr double kSiteRounding = 1e-7;      // a site is solved by iteration, which magnifies rounding
constexpr double kGradientRounding = 4e-6;  // in float, with an approximate sigmoid
constexpr double kSquaresRounding = 1e-8;

/// No entry is near zero, so an error in any one cell shows.
std::vector<double> random_direction(size_t width, std::uint64_t seed) {
  std::minstd_rand random(static_cast<std::uint32_t>(seed));
  std::vector<double> direction(width);
  for (double& entry : direction) {
    const double uniform = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
    entry = uniform + std::copysign(0.5, uniform);
  }
  return direction;
}

}  // namespace

void check_column_statistics(const ColumnStatistics& on_gpu, const ColumnStatistics& on_host) {
  const OutcomeSums& outcome = on_gpu.outcome;
  const OutcomeSums& own = on_host.outcome;
  if (outcome.rows != own.rows || outcome.first_invalid_row != own.first_invalid_row ||
      outcome.fingerprint != own.fingerprint || outcome.has_fractional_weight != own.has_fractional_weight) {
    disagree("the outcomes");
  }
  require_near("the number of trials", outcome.trials, own.trials, kDoubleRounding * own.trials);
  // Each is a difference of log factorials, which are under 40 times the trials.
  require_near("the binomial coefficients", outcome.log_binomial, own.log_binomial, 40 * kDoubleRounding * own.trials);

  for (size_t j = 0; j < on_host.columns.size(); ++j) {
    const ColumnSums& found = on_gpu.columns[j];
    const ColumnSums& column = on_host.columns[j];
    require_near("a column's weight", found.weight, column.weight, kDoubleRounding * column.weight);
    if (!(column.weight > 0) || !std::isfinite(column.squares)) continue;  // such cells are reported by row
    const double magnitude = std::fmax(-column.min, column.max);
    const double shift = kDoubleRounding * magnitude;  // in any mean on the way
    require_near("a column's least value", found.min, column.min, 0);
    require_near("a column's largest value", found.max, column.max, 0);
    require_near("a column's mean", found.mean, column.mean, shift);
    require_near(
        "a column's sum of squares", found.squares, column.squares,
        kSquaresRounding * column.squares + column.weight * shift * (column.max - column.min + shift) + 1e-300);
    if (found.has_inner_value != column.has_inner_value) disagree("whether a column has over two values");
  }
}

void check_sites(const FetchedRows& rows, const Frame& frame, Cells<const double> sites, std::uint64_t seed) {
  const SizedVector centre(frame.centre);
  for (size_t k = 0; k < std::min(kSampledSites, sites.rows); ++k) {
    const size_t r = k == 0 ? sites.rows - 1 : (seed + k) % sites.rows;
    const Observation& row = rows.observations[r];
    const Dot logit = centre.logit(rows, r);
    require_near("a row's logit", sites(r, SiteColumn::logit), logit.value, kDoubleRounding * logit.size);
    // From the GPU's own logit and variance, so that both take the same branches.
    Site site;
    double value = 0;
    if (frame.factor.empty()) {
      value = scalar::log_likelihood(sites(r, SiteColumn::logit), row.total_successes(), row.total_failures(),
                                     site.slope, site.curvature);
    } else {
      const SizedVector own = whitened(frame, rows, r);
      require_near("the variance of a row's logit", sites(r, SiteColumn::variance), squared_norm(own.values),
                   kDoubleRounding * squared_norm(own.sizes));
      site = row_site(row, sites(r, SiteColumn::logit), sites(r, SiteColumn::variance));
    }
    const auto require = [&](std::string_view what, size_t column, double own) {
      require_near(what, sites(r, column), own, kSiteRounding * (row.total_trials() + std::fabs(own)));
    };
    require("a row's log-likelihood", SiteColumn::value, value);
    require("a row's slope", SiteColumn::slope, site.slope);
    require("a row's curvature", SiteColumn::curvature, site.curvature);
  }
}

void check_quadratic(const FetchedRows& rows, Cells<const double> sites, Cells<const double> sums, double value,
                     std::uint64_t seed) {
  // The gradient is the last column, so one product with a random direction checks it too.
  const size_t width = rows.width;
  const SizedVector direction(random_direction(width + 1, seed));
  Dot own_value;
  std::vector<double> own(width);
  std::vector<double> sizes(width);
  for (size_t r = 0; r < sites.rows; ++r) {
    const Dot along = direction.dot(rows, r);
    const double slope = sites(r, SiteColumn::slope) * direction.values[width];
    const double factor = sites(r, SiteColumn::curvature) * along.value + slope;
    const double size = std::fabs(sites(r, SiteColumn::curvature)) * along.size + std::fabs(slope);
    const double* x = &rows.features[r * width];
    for (size_t j = 0; j < width; ++j) {
      own[j] += factor * x[j];
      sizes[j] += size * std::fabs(x[j]);
    }
    own_value.value += sites(r, SiteColumn::value);
    own_value.size += std::fabs(sites(r, SiteColumn::value));
  }
  std::vector<double> found(width);
  for (size_t k = 0; k <= width; ++k) {
    for (size_t j = 0; j < width; ++j) found[j] += sums(j, k) * direction.values[k];
  }
  for (size_t j = 0; j < width; ++j)
    require_near("a sum of gradients and curvatures over rows", found[j], own[j], kDoubleRounding * sizes[j] + 1e-300);
  require_near("a sum of log-likelihoods over rows", value, own_value.value, kDoubleRounding * own_value.size);
}

void check_log_likelihood(const FetchedRows& rows, std::span<const double> point, double value) {
  const SizedVector coefficients(point);
  Dot own;
  for (size_t r = 0; r < rows.observations.size(); ++r) {
    const Observation& row = rows.observations[r];
    const Dot logit = coefficients.logit(rows, r);
    own.value += scalar::log_likelihood(logit.value, row.total_successes(), row.total_failures());
    own.size += row.total_trials() * (1 + logit.size);
  }
  require_near("a sum of log-likelihoods over rows", value, own.value, kDoubleRounding * own.size);
}

void check_remainders(const FetchedRows& rows, const Frame& frame, std::span<const double> draw, double ahead,
                      double behind) {
  const SizedVector centre(frame.centre);
  const SizedVector deviation(frame, draw);
  double own_ahead = 0;
  double own_behind = 0;
  double size = 0;
  for (size_t r = 0; r < rows.observations.size(); ++r) {
    const Dot logit = centre.logit(rows, r);
    const Dot t = deviation.dot(rows, r);
    const RowTerms<double> terms = row_terms<double>(logit.value, rows.observations[r].total_trials());
    scalar::add_safe_remainders(terms.safe, terms.sign * t.value, own_ahead, own_behind);
    size += terms.safe.trials * (1 + logit.size + t.size) * (1 + std::fabs(t.value)) * (1 + std::fabs(t.value));
  }
  require_near("a log weight's sum over rows", ahead, own_ahead, kDoubleRounding * size);
  require_near("a log weight's sum over rows", behind, own_behind, kDoubleRounding * size);
}

void check_gradient_change(const FetchedRows& rows, const Frame& frame, std::span<const double> draw,
                           std::span<const double> change, std::uint64_t seed) {
  constexpr double kLargestFloat = 1e30;
  const SizedVector centre(frame.centre);
  const SizedVector deviation(frame, draw);
  const std::vector<double> direction = random_direction(rows.width, seed);
  const SizedVector along(frame, direction);
  Dot own;
  for (size_t r = 0; r < rows.observations.size(); ++r) {
    const double logit = centre.logit(rows, r).value;
    const double trials = rows.observations[r].total_trials();
    const Dot t = deviation.dot(rows, r);
    const Dot row = along.dot(rows, r);
    own.value += trials * (scalar::sigmoid(logit + t.value) - scalar::sigmoid(logit)) * row.value;
    own.size += trials * (1 + t.size) * row.size;
    if (!(t.size < kLargestFloat && row.size < kLargestFloat)) return;  // the path has diverged, and will be refused
  }
  require_near("a gradient's sum over rows", SizedVector(direction).dot(change.data(), change.size()).value, own.value,
               kGradientRounding * own.size + 1 / kLargestFloat);
}

}  // namespace logis::kernels::cuda
