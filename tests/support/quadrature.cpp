#include "tests/support/quadrature.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace logis::test {
namespace {

double log_density(const Prior& prior, double x) {
  const double df = prior.family == PriorFamily::cauchy ? 1 : prior.df;
  if (prior.family == PriorFamily::normal) return -x * x / 2 - std::log(2 * std::numbers::pi) / 2;
  if (prior.family == PriorFamily::laplace) return -std::fabs(x) - std::numbers::ln2;
  return std::log(std::tgamma((df + 1) / 2) / std::tgamma(df / 2) / std::sqrt(df * std::numbers::pi)) -
         (df + 1) / 2 * std::log1p(x * x / df);
}

Coefficient summarise(const std::vector<double>& nodes, const std::vector<double>& mass, double total) {
  Coefficient c;
  for (size_t i = 0; i < nodes.size(); ++i) c.mean += mass[i] / total * nodes[i];
  double below = 0;
  for (size_t i = 0; i + 1 < nodes.size(); ++i) {
    c.sd += mass[i] / total * std::pow(nodes[i] - c.mean, 2);
    const double next = below + (mass[i] + mass[i + 1]) / 2 / total;
    for (const auto& [level, quantile] : {std::pair{0.05, &c.lower}, {0.5, &c.median}, {0.95, &c.upper}}) {
      if (below < level && level <= next)
        *quantile = std::lerp(nodes[i], nodes[i + 1], (level - below) / (next - below));
    }
    below = next;
  }
  c.sd = std::sqrt(c.sd);
  return c;
}

}  // namespace

Exact integrate(const Dataset& data, const Prior& prior) {
  const int half = data.columns == 1 ? 6000 : 220;
  const double step = (data.columns == 1 ? 16.0 : 9.0) / half;
  const double unit = std::min(prior.scale, 0.5);
  std::vector<double> nodes;
  std::vector<double> log_masses;
  for (int i = -half; i <= half; ++i) {
    nodes.push_back(unit * std::sinh(i * step));
    log_masses.push_back(log_density(prior, nodes.back() / prior.scale) +
                         std::log(unit * std::cosh(i * step) * step / prior.scale));
  }
  const size_t second_count = data.columns == 1 ? 1 : nodes.size();
  std::vector<double> grid;
  for (size_t a = 0; a < nodes.size(); ++a) {
    for (size_t b = 0; b < second_count; ++b) {
      double value = log_masses[a] + (data.columns == 1 ? 0 : log_masses[b]);
      for (size_t r = 0; r < data.rows && value > -700; ++r) {
        const double logit = (2 * data.y[r] - 1) * (data.x[r * data.columns] * nodes[a] +
                                                    (data.columns == 1 ? 0 : data.x[2 * r + 1] * nodes[b]));
        value += std::min(logit, 0.0) - std::log1p(std::exp(-std::fabs(logit)));
      }
      grid.push_back(value);
    }
  }

  const double peak = std::ranges::max(grid);
  std::vector<std::vector<double>> marginals(2, std::vector<double>(nodes.size()));
  double total = 0;
  for (size_t i = 0; i < grid.size(); ++i) {
    const double mass = std::exp(grid[i] - peak);
    total += mass;
    marginals[0][i / second_count] += mass;
    marginals[1][i % second_count] += mass;
  }
  Exact exact{peak + std::log(total), {}};
  for (size_t j = 0; j < data.columns; ++j) exact.coefficients.push_back(summarise(nodes, marginals[j], total));
  return exact;
}

}  // namespace logis::test
