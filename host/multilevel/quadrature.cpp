#include "host/multilevel/quadrature.hpp"

#include <numbers>
#include <utility>

#include "host/base/eigenvectors.hpp"

namespace logis::host {
namespace {

// Gauss-Hermite rules suit a level that is nearly normal. One whose outcomes are all alike is not: it has an edge on
// one side and its prior's tail on the other. The finer rules take even steps in t, where a node is at c sinh(t / c).
constexpr auto kHermiteOrders = std::to_array<Index>({2, 3, 4, 5, 7, 9, 12, 16});
constexpr std::array kSinhSteps{0.9, 0.7, 0.55, 0.42, 0.32, 0.24, 0.17, 0.12};
constexpr double kSinhBend = 3;
constexpr double kSinhReach = 8.4;  // in t, which is 25 sds
constexpr size_t kMostNodes = 8000;

// A lattice integrates a normal to 1e-3 at this spacing. Skewed levels need it finer, and reaching further.
constexpr double kWidestSpacing = 1.5;
constexpr double kSpacingTimesRootOrder = 3;
constexpr double kLeastReach = 3.8;
constexpr double kReachOverRootOrder = 1.4;
constexpr double kLongReach = 14;  // for one effect that needs a sinh rule

Eigen::ArrayXd even_steps(double step, double reach) {
  const double half = std::floor(reach / step);
  return step * Eigen::ArrayXd::LinSpaced(2 * static_cast<Index>(half) + 1, -half, half);
}

/// All the combinations that lie within `reach`.
kernels::Quadrature product_rule(size_t effects, const Vector& points, const Vector& log_weights, double reach) {
  kernels::Quadrature rule;
  const auto combinations = static_cast<Index>(std::pow(points.size(), effects));
  for (Index combination = 0; combination < combinations; ++combination) {
    Vector node = Vector::Zero(to_index(effects) + 1);
    for (Index i = 0, rest = combination; i < to_index(effects); ++i, rest /= points.size()) {
      node[i] = points[rest % points.size()];
      node[to_index(effects)] += log_weights[rest % points.size()];
    }
    if (node.head(effects).norm() > reach) continue;
    rule.nodes.insert(rule.nodes.end(), node.begin(), node.end());
    ++rule.count;
  }
  return rule;
}

kernels::Quadrature hermite_rule(size_t effects, Index order) {
  // The nodes are the eigenvalues of the polynomials' recurrence (Golub and Welsch). The weights come from the
  // polynomials themselves, which keeps the smallest accurate.
  Matrix recurrence = Matrix::Zero(order, order);
  for (Index k = 1; k < order; ++k) recurrence(k, k - 1) = recurrence(k - 1, k) = std::sqrt(k);
  const Eigen::ArrayXd points = eigenvectors(recurrence).values;
  Eigen::ArrayXd before = Eigen::ArrayXd::Zero(order);
  Eigen::ArrayXd current = Eigen::ArrayXd::Ones(order);
  for (Index k = 1; k < order; ++k)
    before = std::exchange(current, Eigen::ArrayXd((points * current - std::sqrt(k - 1) * before) / std::sqrt(k)));
  return product_rule(effects, points, points.square() / 2 - (order * current.square()).log(), HUGE_VAL);
}

}  // namespace

std::optional<kernels::Quadrature> integration_rule(size_t effects, size_t fineness) {
  if (fineness < kHermiteOrders.size()) {
    const Index order = kHermiteOrders.at(fineness);
    return std::pow(order, effects) > kMostNodes ? std::nullopt : std::optional(hermite_rule(effects, order));
  }
  if (fineness >= kHermiteOrders.size() + kSinhSteps.size()) return {};
  const double step = kSinhSteps.at(fineness - kHermiteOrders.size());
  const Eigen::ArrayXd angles = even_steps(step, kSinhReach) / kSinhBend;
  if (std::pow(angles.size(), effects) > kMostNodes) return {};
  return product_rule(effects, kSinhBend * angles.sinh(),
                      (step / std::sqrt(2 * std::numbers::pi) * angles.cosh()).log(),
                      kSinhBend * std::sinh(kSinhReach / kSinhBend));
}

kernels::Quadrature lattice_rule(size_t effects, size_t fineness) {
  const double root = std::sqrt(kHermiteOrders.at(std::min(fineness, kHermiteOrders.size() - 1)));
  const double spacing = std::min(kWidestSpacing, kSpacingTimesRootOrder / root);
  const double reach = effects == 1 && fineness >= kHermiteOrders.size()
                           ? kLongReach
                           : std::max(kLeastReach, kReachOverRootOrder * root) + spacing / 2;
  const Vector points = even_steps(spacing, reach);
  kernels::Quadrature rule = product_rule(effects, points, Vector::Zero(points.size()), reach);
  rule.spacing = spacing;
  return rule;
}

}  // namespace logis::host
