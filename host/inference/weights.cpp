#include "host/inference/weights.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/cpu/draws.hpp"
#include "kernels/pareto.hpp"

namespace logis::host {
namespace {

using kernels::Cells;
using kernels::DrawEngine;
namespace steps = kernels::steps;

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
  return std::min(0.7, 1 - 1 / std::log10(std::max(static_cast<double>(draws), 2.0)));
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
    const std::vector<double> equal(log_weights.rows, 1 / count);
    engine.run(steps::Copy<double>{normalised, engine.upload<double>(equal, equal.size())});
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

std::string verdict(const std::string& fault, std::string_view cure, double ess, std::optional<double> pareto_k) {
  if (!fault.empty()) return fmt::format("unreliable: {}. {}", fault, cure);
  return fmt::format("reliable: {:.0f} effective draws{}", ess,
                     pareto_k ? fmt::format(", Pareto k {:.2f}", *pareto_k) : "");
}

bool Weights::has_safe_tail() const { return !has_nan && pareto_k < pareto_k_limit(count); }

std::string Weights::fault(double least_ess) const {
  if (has_nan) return "some weights are not numbers";
  if (ess < 2 && count > 20) return "one draw has nearly all the weight";
  if (!has_safe_tail() && count > 20) {
    return fmt::format("Pareto k is {:.2f}, over its limit of {:.2f}", pareto_k, pareto_k_limit(count));
  }
  if (!(ess >= least_ess) || !has_safe_tail())
    return fmt::format("the effective sample size is {:.0f}, under {:.0f}", ess, std::max(least_ess, 21.0));
  return {};
}

}  // namespace logis::host
