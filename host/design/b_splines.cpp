#include "host/design/b_splines.hpp"

#include <algorithm>

namespace logis::host {
namespace {

constexpr Index kCubic = 3;

/// All the B-splines at x, or a derivative of them, by de Boor's recurrence.
Vector all_b_splines(std::span<const double> knots, Index degree, double x, Index derivative = 0) {
  const Index last = std::ssize(knots) - 1;
  const auto knot = [&](Index k) { return knots[to_size(std::clamp<Index>(k - degree, 0, last))]; };
  const Index interval = degree + (std::upper_bound(knots.begin() + 1, knots.end() - 1, x) - knots.begin() - 1);
  Vector values = Vector::Unit(last + degree, interval);
  for (Index order = 1; order <= degree; ++order) {
    const bool differentiates = order > degree - derivative;
    for (Index k = interval - order + 1; k <= interval; ++k) {
      const double share = values[k] / (knot(k + order) - knot(k));
      values[k - 1] += share * (differentiates ? static_cast<double>(-order) : knot(k + order) - x);
      values[k] = share * (differentiates ? static_cast<double>(order) : x - knot(k));
    }
  }
  return values;
}

}  // namespace

Matrix b_splines(std::span<const double> knots, Index degree, std::span<const double> x) {
  Matrix columns(x.size(), std::ssize(knots) - 2 + degree);
  for (Index r = 0; r < columns.rows(); ++r)
    columns.row(r) = all_b_splines(knots, degree, x[to_size(r)]).tail(columns.cols());
  return columns;
}

Matrix natural_splines(std::span<const double> knots, std::span<const double> x) {
  const Index count = std::ssize(knots) + 1;
  // Two reflections find the combinations that do not bend at either end. They are the ones that R's QR makes.
  Matrix bends(count, 2);
  bends << all_b_splines(knots, kCubic, knots.front(), 2).tail(count),
      all_b_splines(knots, kCubic, knots.back(), 2).tail(count);
  Matrix rotation = Matrix::Identity(count, count);
  for (Index k = 0; k < 2; ++k) {
    Vector normal = rotation.transpose() * bends.col(k);
    normal.head(k).setZero();
    normal[k] += normal[k] < 0 ? -normal.norm() : normal.norm();
    rotation -= Vector(rotation * normal) * normal.transpose() * (2 / normal.squaredNorm());
  }
  Matrix columns(x.size(), count);
  for (Index r = 0; r < columns.rows(); ++r) {
    const double inside = std::clamp(x[to_size(r)], knots.front(), knots.back());
    Vector values = all_b_splines(knots, kCubic, inside);
    if (inside != x[to_size(r)]) values += (x[to_size(r)] - inside) * all_b_splines(knots, kCubic, inside, 1);
    columns.row(r) = values.tail(count);
  }
  return product(columns, rotation.rightCols(count - 2), 1);
}

}  // namespace logis::host
