// Expectation propagation for one row, with no stored state: the site is solved from the row's marginal alone.
#pragma once

#include <cmath>

#include "kernels/rows.hpp"
#include "kernels/scalar.hpp"

namespace logis::kernels {

/// The first derivative and minus the second derivative of a log density in the logit.
struct Site {
  double slope = 0;
  double curvature = 0;
};

/// Of log E[sigmoid(z)] for z ~ N(mean, variance), in the mean.
LOGIS_HOST_DEVICE inline Site smoothed_log_sigmoid(double mean, double variance) {
  // sigmoid(z) = exp(z) sigmoid(-z) turns a badly misclassified row into a well classified one.
  const bool reflect = mean < -variance / 2;
  if (reflect) mean = -mean - variance;
  double total = 0;
  double first = 0;
  double second = 0;
  if (variance < 1) {
    const double node[5] = {0, 1.3556261800, -1.3556261800, 2.8569700139, -2.8569700139};  // Gauss-Hermite
    const double weight[5] = {0.5333333333, 0.2220759220, 0.2220759220, 0.0112574113, 0.0112574113};
    const double sd = std::sqrt(variance);
    for (int k = 0; k < 5; ++k) {
      const double q = scalar::sigmoid(-mean - sd * node[k]);
      const double mass = weight[k] * (1 - q);
      total += mass;
      first += mass * q;
      second += mass * q * (2 * q - 1);
    }
  } else {
    // Quadrature would miss the sigmoid's step, but a mixture of probits fitted to it integrates exactly.
    const double steepness[4] = {0.9033879813, 0.5958559858, 0.4051372959, 0.2827323734};
    const double weight[4] = {0.2480564422, 0.5209211849, 0.2136911851, 0.0173311878};
    for (int k = 0; k < 4; ++k) {
      const double rate = steepness[k] / std::sqrt(1 + variance * steepness[k] * steepness[k]);
      const double x = std::fmax(mean * rate, -25.0);
      const double density = weight[k] * rate * 0.3989422804 * std::exp(-x * x / 2);
      total += weight[k] * std::erfc(-x * 0.7071067812) / 2;
      first += density;
      second -= density * rate * x;
    }
  }
  const double slope = first / total;
  return {reflect ? 1 - slope : slope, std::fmax(slope * slope - second / total, 0.0)};
}

/// The site that one success should have at the marginal's mean, if the marginal now holds this one.
LOGIS_HOST_DEVICE inline Site matched_site(Site site, double mean, double variance, double least_cavity_share) {
  const double cavity_variance = variance / std::fmax(1 - site.curvature * variance, least_cavity_share);
  const double cavity_mean = mean - cavity_variance * site.slope;
  const Site tilted = smoothed_log_sigmoid(cavity_mean, cavity_variance);
  const double gain = 1 / std::fmax(1 - tilted.curvature * cavity_variance, 0.01);
  return {gain * (tilted.slope - tilted.curvature * (mean - cavity_mean)), gain * tilted.curvature};
}

/// The same, from no site.
LOGIS_HOST_DEVICE inline Site success_site(double mean, double variance) {
  constexpr int kRounds = 3;
  constexpr double kLeastCavityShare = 0.1;
  Site site;
  for (int round = 0; round < kRounds; ++round) {
    site = matched_site(site, mean, variance, kLeastCavityShare);
    if (site.slope * site.slope * variance + site.curvature * variance < 1e-3) break;  // the cavity is the marginal
  }
  return site;
}

/// Each trial is a site of its own, so grouped rows give what they would one by one.
LOGIS_HOST_DEVICE inline Site row_site(const Observation& row, double mean, double variance) {
  const double successes = row.total_successes();
  const double failures = row.total_failures();
  const Site up = successes > 0 ? success_site(mean, variance) : Site{};
  const Site down = failures > 0 ? success_site(-mean, variance) : Site{};
  return {successes * up.slope - failures * down.slope, successes * up.curvature + failures * down.curvature};
}

}  // namespace logis::kernels
