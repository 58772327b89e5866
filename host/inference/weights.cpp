#include "host/inference/weights.hpp"

#include <algorithm>

#include "kernels/cpu/draws.hpp"
#include "kernels/pareto.hpp"

namespace logis::host {
namespace {

using kernels::Cells;
using kernels::DrawEngine;
namespace steps = kernels::steps;

constexpr double kLargestParetoK = 0.7;    // beyond it, Vehtari and others find that no number of draws is enough
constexpr size_t kLeastDrawsForTail = 21;  // with fewer, the tail is too short to fit

double smooth_tail(DrawEngine& engine, Cells<double> ratios) {
  const size_t length = kernels::pareto_tail_length(ratios.rows);
  if (length >= ratios.rows) return HUGE_VAL;
  std::vector<kernels::Ranked> tail = engine.largest(ratios, length + 1);
  const double cutoff = tail.back().value;
  tail.pop_back();
  std::ranges::reverse(tail);
  const kernels::ParetoTail fit([&](size_t i) { return tail[i].value; }, length, cutoff);
  for (size_t i = 0; i < length; ++i) tail[i].value = fit.smoothed(i, tail[i].value);
  engine.put(tail, ratios);
  return fit.k();
}

double error_of_sum(DrawEngine& engine, Cells<const double> terms, double mean, size_t units) {
  const size_t least_terms = terms.rows / units;
  const size_t longer_units = terms.rows % units;
  const kernels::Values surplus = engine.make<double>(units);
  const auto add_up = [&](size_t first, size_t count, size_t length) {
    if (count == 0) return;
    engine.run(steps::Surplus{terms.reshaped(units, length).slice(first, count), surplus.slice(first, count), mean});
  };
  add_up(0, longer_units, least_terms + 1);
  add_up(longer_units, units - longer_units, least_terms);
  return std::sqrt(engine.tally(surplus)[0].squares);
}

}  // namespace

double pareto_k_limit(size_t draws) {
  return std::min(kLargestParetoK, 1 - 1 / std::log10(std::max(static_cast<double>(draws), 2.0)));
}

double smooth_tail(std::span<double> ratios) {
  kernels::cpu::HostDraws engine;
  return smooth_tail(engine, {ratios.data(), ratios.size()});
}

Weights smooth_weights(DrawEngine& engine, Cells<const double> log_weights, size_t units, Cells<double> normalised) {
  const auto count = static_cast<double>(log_weights.rows);
  const kernels::Tally raw = engine.tally(log_weights)[0];
  const double peak = raw.first.value;
  if (peak == -HUGE_VAL) {
    engine.run(steps::Fill{normalised, 1 / count});
    return {log_weights.rows, HUGE_VAL, 0, peak, HUGE_VAL, raw.has_nan};
  }
  engine.run(steps::Exponentiate{normalised, log_weights, peak});
  const double pareto_k = smooth_tail(engine, normalised);
  const kernels::Tally smoothed = engine.tally(normalised)[0];
  engine.run(steps::Divide{normalised, smoothed.sum});
  return {log_weights.rows,
          pareto_k,
          smoothed.sum * smoothed.sum / smoothed.squares,
          peak + std::log(smoothed.sum / count),
          error_of_sum(engine, normalised, 1 / count, units),
          raw.has_nan};
}

HostWeights smooth_weights(std::span<const double> log_weights, size_t units) {
  kernels::cpu::HostDraws engine;
  Vector normalised(log_weights.size());
  const Weights weights = smooth_weights(engine, {log_weights.data(), log_weights.size()}, units, cells_of(normalised));
  return {weights, std::move(normalised)};
}

double error_of_sum(const Vector& terms, size_t units) {
  kernels::cpu::HostDraws engine;
  return error_of_sum(engine, cells_of(terms), terms.mean(), units);
}

bool Weights::has_safe_tail() const { return !has_nan && pareto_k < pareto_k_limit(count); }

std::optional<Fault> Weights::fault(double least_ess) const {
  const bool has_tail = count >= kLeastDrawsForTail;
  if (has_nan) return Fault{Fault::nan_weights};
  if (ess < 2 && has_tail) return Fault{Fault::one_draw};
  if (!has_safe_tail() && has_tail) return Fault{Fault::high_pareto_k, pareto_k, pareto_k_limit(count)};
  if (!(ess >= least_ess) || !has_safe_tail())
    return Fault{Fault::low_ess, ess, std::max<double>(least_ess, kLeastDrawsForTail)};
  return {};
}

}  // namespace logis::host
