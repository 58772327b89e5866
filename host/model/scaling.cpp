#include "host/model/scaling.hpp"

#include <algorithm>
#include <utility>

#include "host/base/messages.hpp"
#include "host/base/quantiles.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"

namespace logis::host {
namespace {

constexpr size_t kSampleRows = 16384;  // for the percentiles
constexpr size_t kColumnsInSample = 128;
constexpr size_t kLeastCellsToShare = 200'000;
constexpr double kClippedShare = 0.01;  // at each end
constexpr double kWildRatio = 5;        // of a column's sd to that of the clipped column
constexpr double kLeastScale = 1e-150;  // whose square is still a double

using kernels::ColumnSums;

double sample_sd(const ColumnSums& column) {
  return std::sqrt(column.squares / (column.weight > 1.5 ? column.weight - 1 : column.weight));
}

/// Only two values give the greatest variance that a mean and a range allow. That also holds after rounding.
bool has_two_values(const ColumnSums& column) {
  constexpr double kRounding = 1e-10;
  return !column.has_inner_value ||
         column.squares > (1 - kRounding) * column.weight * (column.max - column.mean) * (column.mean - column.min);
}

/// For clipping to shrink the sd fivefold, the 2% of cells that it moves must hold 64% of the variance, which puts
/// one of them 5.6 sds out. With few rows it can move a greater share.
bool may_be_wild(const ColumnSums& column) {
  constexpr double kLeastMovedSdShare = 0.75;  // a little under the root of 64%
  const double moved = 2 * kClippedShare + 2 / column.weight;
  const double farthest = std::max(column.max - column.mean, column.mean - column.min);
  return column.has_inner_value && farthest > kLeastMovedSdShare * sample_sd(column) / std::sqrt(moved);
}

/// The 1st and 99th percentiles, if the quartiles differ and the sample suggests that clipping matters.
std::optional<kernels::Clip> clip_for(const std::vector<double>& values, const std::vector<double>& trials, double sd) {
  const std::vector<double> at =
      frequency_quantiles(values, trials, std::vector{kClippedShare, 0.25, 0.75, 1 - kClippedShare});
  const kernels::Clip clip{at[0], at[3]};
  // Half of the cells lie outside the quartiles, so the clipped sd is at least a third of their distance.
  constexpr double kMostQuartileDistanceInSds = 3.2;
  if (at[1] == at[2] || sd < kWildRatio * (at[2] - at[1]) / kMostQuartileDistanceInSds) return {};
  return clip;
}

/// Replaces the sums of wild columns by those of the clipped columns, and returns their indices.
std::vector<size_t> tame_wild_columns(std::vector<ColumnSums>& columns, RowSource& rows, int threads) {
  std::vector<size_t> suspects;
  for (size_t j = 0; j < columns.size(); ++j) {
    if (may_be_wild(columns[j])) suspects.push_back(j);
  }
  std::vector<size_t> likely;
  std::vector<kernels::Clip> clips;
  for (size_t first = 0; first < suspects.size(); first += kColumnsInSample) {
    const auto part = std::span(suspects).subspan(first, std::min(kColumnsInSample, suspects.size() - first));
    const FetchedRows sample =
        rows.fetch({part.begin(), part.end()}, rows.count() / kSampleRows | 1U);  // odd, to cut across any pairing
    const std::vector<double>& cells = sample.features;
    std::vector<double> trials(sample.observations.size());
    std::ranges::transform(sample.observations, trials.begin(), &kernels::Observation::total_trials);
    std::vector<std::optional<kernels::Clip>> found(part.size());
    kernels::parallel_for(cells.size() > kLeastCellsToShare ? threads : 1, part.size(), [&](size_t k) {
      std::vector<double> values(trials.size());
      for (size_t r = 0; r < values.size(); ++r) values[r] = cells[r * part.size() + k];
      found[k] = clip_for(values, trials, sample_sd(columns[part[k]]));
    });
    for (size_t k = 0; k < part.size(); ++k) {
      if (!found[k]) continue;
      likely.push_back(part[k]);
      clips.push_back(*found[k]);
    }
  }
  if (likely.empty()) return {};

  const kernels::ColumnStatistics clipped = rows.column_statistics(likely, clips);
  std::vector<size_t> wild;
  for (size_t k = 0; k < likely.size(); ++k) {
    if (!(sample_sd(columns[likely[k]]) > kWildRatio * sample_sd(clipped.columns[k]))) continue;
    columns[likely[k]].mean = clipped.columns[k].mean;
    columns[likely[k]].squares = clipped.columns[k].squares;
    wild.push_back(likely[k]);
  }
  return wild;
}

void set_named_priors(const PriorOptions& options, const std::vector<std::string>& names, ScaledPrior& scaled) {
  for (const CoefficientPrior& named : options.coefficients) {
    const auto j = to_size(std::find(names.begin(), names.end(), named.name) - names.begin());
    if (j == names.size())
      refuse("{}: there is no coefficient {}{}", option("coefficient-prior"), quote(named.name),
             hint(names, named.name));
    scaled.prior.location[to_index(j)] = named.location * scaled.scaling.scale[j];
    scaled.prior.scale[to_index(j)] = named.scale * scaled.scaling.scale[j];
  }
}

}  // namespace

std::map<Index, double> Scaling::weights_of(Index j) const {
  std::map<Index, double> weights{{j, 1 / scale[to_size(j)]}};
  for (size_t k = 1; intercept && j == 0 && k < scale.size(); ++k) {
    if (centre[k] != 0) weights[to_index(k)] -= centre[k] / scale[k];
  }
  auto term = std::ranges::lower_bound(lower_terms, to_size(j), {}, &LowerTerm::lower);
  for (; term != lower_terms.end() && term->lower == to_size(j); ++term)
    weights[to_index(term->product)] += term->weight / scale[term->product];
  return weights;
}

Vector Scaling::standardised(const Vector& point) const {
  // Each round settles the terms of one more order, from the highest down.
  Vector centred = point;
  for (Vector before; !lower_terms.empty() && (before.size() == 0 || (centred.allFinite() && before != centred));) {
    before = std::exchange(centred, point);
    for (const LowerTerm& term : lower_terms)
      centred[to_index(term.lower)] -= term.weight * before[to_index(term.product)];
  }
  Vector values = centred.cwiseProduct(to_vector(scale));
  if (intercept) values[0] += centred.dot(to_vector(centre));
  return values;
}

double Scaling::sd_in_data_units(const Vector& sds, Index j) const {
  double sd = 0;
  for (const auto& [k, weight] : weights_of(j)) sd = std::hypot(sd, sds[k] * weight);
  return sd;
}

std::vector<ColumnSpread> measure_columns(std::span<const kernels::ColumnSums> sums, RowSource& rows,
                                          const std::vector<std::string>& names, const FitOptions& options,
                                          std::vector<Notice>& notices) {
  const PriorOptions& wanted = options.prior;
  std::vector<ColumnSums> columns(sums.begin(), sums.end());
  if (wanted.scaling == PriorScaling::automatic) {
    std::vector<std::string> wild;
    for (const size_t j : tame_wild_columns(columns, rows, thread_count(options.compute.threads)))
      wild.push_back(names[j]);
    if (!wild.empty()) {
      notices.push_back(notice(NoticeCode::wild_cells,
                               "wild cells in {}: the prior's scale comes from the column clipped to its 1st and 99th "
                               "percentiles; the data are not clipped",
                               quote_list(wild)));
    }
  }

  std::vector<ColumnSpread> spreads;
  for (const ColumnSums& column : columns) {
    const bool constant = column.min == column.max;
    const bool by_range = has_two_values(column) && wanted.scaling == PriorScaling::automatic;
    double scale = by_range ? column.max - column.min : sample_sd(column);
    if (constant) scale = column.max == 0 ? 1 : std::fabs(column.max);
    if (!(scale > kLeastScale))
      refuse("column {} varies too little to compute with; rescale it", quote(names[spreads.size()]));
    spreads.push_back({constant ? column.max : column.mean, scale, column.min, column.max});
  }
  return spreads;
}

ScaledPrior scale_columns(std::span<const ColumnSpread> columns, const std::vector<std::string>& names, bool intercept,
                          const PriorOptions& wanted) {
  const Index size = to_index(columns.size());
  ScaledPrior scaled{{{}, intercept}, Prior::unit(size, {wanted.family, wanted.df}), Vector(size)};
  for (Index j = 0; j < size; ++j) {
    const ColumnSpread& column = columns[to_size(j)];
    const bool is_intercept = intercept && j == 0;
    const bool raw = wanted.scaling == PriorScaling::none;
    const double scale = column.scale;
    const double centre = raw || is_intercept || !intercept ? 0 : column.centre;
    scaled.scaling.centre.push_back(centre);
    scaled.scaling.scale.push_back(scale);
    scaled.prior.scale[j] = is_intercept ? wanted.intercept_scale : wanted.scale * (raw ? scale : 1);
    scaled.column_bounds[j] = std::max(column.max - centre, centre - column.min) / scale;
  }
  set_named_priors(wanted, names, scaled);
  return scaled;
}

}  // namespace logis::host
