#include "host/multilevel/quantile_map.hpp"

#include <deque>
#include <numbers>

namespace logis::host {
namespace {

constexpr Index kMapKnots = 11;
constexpr double kKnotSpacing = 0.8;
constexpr double kLastKnot = kKnotSpacing * (kMapKnots - 1) / 2;

constexpr double kTabulatedNats = 14;  // under the peak
constexpr double kFirstStepInWidths = 0.3;
constexpr double kStepGrowth = 1.1;
constexpr double kLongestTableStep = 0.6;
constexpr int kMostTableSteps = 60;

struct TableEntry {
  double place, log_density;
};

std::deque<TableEntry> tabulate(const std::function<double(double)>& log_density, double start, double width) {
  std::deque<TableEntry> table{{start, log_density(start)}};
  double peak = table[0].log_density;
  for (const double direction : {-1, 1}) {
    TableEntry entry{start, peak};
    double step = std::min(kFirstStepInWidths * width, kLongestTableStep / 2);
    for (int k = 0; k < kMostTableSteps && entry.log_density > peak - kTabulatedNats; ++k) {
      entry.place += direction * step;
      entry.log_density = std::fmax(log_density(entry.place), peak - 4 * kTabulatedNats);
      direction < 0 ? table.push_front(entry) : table.push_back(entry);
      peak = std::max(peak, entry.log_density);
      step = std::min(kStepGrowth * step, kLongestTableStep);
    }
  }
  for (TableEntry& entry : table) entry.log_density -= peak;
  return table;
}

}  // namespace

QuantileMap::QuantileMap(const std::function<double(double)>& log_density, double start, double width)
    : values_(kMapKnots), slopes_(kMapKnots) {
  // Between two entries the log density is straight.
  const std::deque<TableEntry> table = tabulate(log_density, start, width);
  const auto gap = [&](size_t k) { return table[k + 1].place - table[k].place; };
  const auto rise = [&](size_t k) { return table[k + 1].log_density - table[k].log_density + 1e-12; };
  std::vector<double> mass_before{0};
  for (size_t k = 0; k + 1 < table.size(); ++k)
    mass_before.push_back(mass_before[k] + std::exp(table[k].log_density) * gap(k) * std::expm1(rise(k)) / rise(k));
  size_t k = 0;
  for (Index knot = 0; knot < kMapKnots; ++knot) {
    const double x = kKnotSpacing * static_cast<double>(knot) - kLastKnot;
    const double mass = mass_before.back() * std::erfc(-x / std::numbers::sqrt2) / 2;
    while (k + 2 < table.size() && mass_before[k + 1] < mass) ++k;
    const double share = (mass - mass_before[k]) / (mass_before[k + 1] - mass_before[k]);
    values_[knot] = table[k].place + gap(k) * std::log1p(share * std::expm1(rise(k))) / rise(k);
  }
  // The harmonic mean of two chords keeps a cubic increasing.
  const Eigen::ArrayXd chords = (values_.tail(kMapKnots - 1) - values_.head(kMapKnots - 1)) / kKnotSpacing;
  slopes_ << chords[0], 2 / (chords.head(kMapKnots - 2).inverse() + chords.tail(kMapKnots - 2).inverse()),
      chords[kMapKnots - 2];
}

QuantileMap::Image QuantileMap::operator()(double x) const {
  if (!(std::fabs(x) < kLastKnot)) {
    const Index end = x < 0 ? 0 : kMapKnots - 1;
    return {values_[end] + slopes_[end] * (x - std::copysign(kLastKnot, x)), slopes_[end], 0};
  }
  const Index knot = std::min(static_cast<Index>((x + kLastKnot) / kKnotSpacing), kMapKnots - 2);
  const double t = x + kLastKnot - kKnotSpacing * static_cast<double>(knot);
  const double chord = (values_[knot + 1] - values_[knot]) / kKnotSpacing;
  const double square = (3 * chord - 2 * slopes_[knot] - slopes_[knot + 1]) / kKnotSpacing;
  const double cube = (slopes_[knot] + slopes_[knot + 1] - 2 * chord) / (kKnotSpacing * kKnotSpacing);
  return {values_[knot] + t * (slopes_[knot] + t * (square + t * cube)),
          slopes_[knot] + t * (2 * square + 3 * t * cube), 2 * square + 6 * t * cube};
}

}  // namespace logis::host
