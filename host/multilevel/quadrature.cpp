#include "host/multilevel/quadrature.hpp"

#include <utility>

#include "host/base/eigenvectors.hpp"

namespace logis::host {
namespace {

constexpr std::array<Index, 12> kOrders{2, 3, 4, 5, 7, 9, 12, 16, 22, 30, 42, 60};
constexpr size_t kMostNodes = 8000;

// A lattice integrates a normal to 1e-3 at this spacing. Skewed levels need it finer, and reaching further.
constexpr double kWidestSpacing = 1.5;
constexpr double kSpacingTimesRootOrder = 3;
constexpr double kLeastReach = 3.8;
constexpr double kReachOverRootOrder = 1.4;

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

}  // namespace

std::optional<kernels::Quadrature> hermite_rule(size_t effects, size_t fineness) {
  if (fineness >= kOrders.size() || std::pow(kOrders.at(fineness), effects) > kMostNodes) return {};
  // The nodes are the eigenvalues of the polynomials' recurrence (Golub and Welsch). The weights come from the
  // polynomials themselves, which keeps the smallest accurate.
  const Index order = kOrders.at(fineness);
  Matrix recurrence = Matrix::Zero(order, order);
  for (Index k = 1; k < order; ++k) recurrence(k, k - 1) = recurrence(k - 1, k) = std::sqrt(k);
  const Eigen::ArrayXd points = eigenvectors(recurrence).values;
  Eigen::ArrayXd before = Eigen::ArrayXd::Zero(order);
  Eigen::ArrayXd current = Eigen::ArrayXd::Ones(order);
  for (Index k = 1; k < order; ++k)
    before = std::exchange(current, Eigen::ArrayXd((points * current - std::sqrt(k - 1) * before) / std::sqrt(k)));
  return product_rule(effects, points, points.square() / 2 - (order * current.square()).log(), HUGE_VAL);
}

kernels::Quadrature lattice_rule(size_t effects, size_t fineness) {
  const double root = std::sqrt(kOrders.at(fineness));
  const double spacing = std::min(kWidestSpacing, kSpacingTimesRootOrder / root);
  const double reach = std::max(kLeastReach, kReachOverRootOrder * root) + spacing / 2;
  const auto half = static_cast<Index>(reach / spacing);
  const Vector points = spacing * Vector::LinSpaced(2 * half + 1, static_cast<double>(-half), static_cast<double>(half));
  kernels::Quadrature rule = product_rule(effects, points, Vector::Zero(points.size()), reach);
  rule.spacing = spacing;
  return rule;
}

}  // namespace logis::host
