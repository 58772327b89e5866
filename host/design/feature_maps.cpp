#include "host/design/feature_maps.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "host/base/algebra.hpp"
#include "host/base/messages.hpp"
#include "host/base/quantiles.hpp"
#include "host/design/b_splines.hpp"
#include "kernels/cpu/draws.hpp"

namespace logis::host {
namespace {

using Array = Eigen::ArrayXd;
using Columns = std::vector<std::vector<double>>;

Eigen::Map<const Array> array_of(std::span<const double> values) { return {values.data(), to_index(values.size())}; }

[[noreturn]] void refuse_too_few_values(const Basis& basis) {
  refuse("{} needs more distinct values than the data have; ask for a smaller size{}", quote(basis.label),
         basis.kind == BasisKind::smooth ? ", as in s(x, 4)" : "");
}

/// Every way to share at most `degree` among the inputs, but none; by total degree.
std::vector<std::vector<size_t>> exponents(size_t inputs, size_t degree) {
  std::vector<std::vector<size_t>> all{std::vector<size_t>(inputs)};
  for (size_t i = 0; i < all.size(); ++i) {
    if (std::accumulate(all[i].begin(), all[i].end(), size_t{0}) == degree) break;
    size_t last = inputs - 1;
    while (last > 0 && all[i][last] == 0) --last;
    for (size_t k = last; k < inputs; ++k) ++all.emplace_back(std::vector(all[i]))[k];
  }
  all.erase(all.begin());
  return all;
}

void learn_poly(Basis& basis, const Inputs& inputs, const Array& share) {
  for (const std::span<const double> input : inputs) {
    const auto x = array_of(input);
    Array before = Array::Zero(x.size());
    Array current = Array::Ones(x.size());
    double scale = 0;
    for (size_t k = 0; k < basis.size; ++k) {
      const double shift = (share * x * current.square()).sum();
      const Array next = (x - shift) * current - scale * before;
      const double previous_scale = scale;
      scale = std::sqrt((share * next.square()).sum());
      if (!(scale > 1e-7 * previous_scale + 1e-13 * std::fabs(shift))) refuse_too_few_values(basis);
      basis.parameters.insert(basis.parameters.end(), {shift, scale});
      before = std::exchange(current, next / scale);
    }
  }
}

Columns apply_poly(const Basis& basis, const Inputs& inputs) {
  std::vector<std::vector<Array>> powers;
  const double* parameter = basis.parameters.data();
  for (const std::span<const double> input : inputs) {
    std::vector<Array>& power = powers.emplace_back(1, Array::Ones(to_index(input.size())));
    for (size_t k = 0; k < basis.size; ++k, parameter += 2) {
      Array next = (array_of(input) - parameter[0]) * power[k];
      if (k > 0) next -= parameter[-1] * power[k - 1];
      power.emplace_back(next / parameter[1]);
    }
  }
  Columns columns;
  for (const std::vector<size_t>& exponent : exponents(inputs.size(), basis.size)) {
    Array column = powers[0][exponent[0]];
    for (size_t i = 1; i < inputs.size(); ++i) column *= powers[i][exponent[i]];
    columns.push_back(to_std(span_of(column)));
  }
  return columns;
}

void learn_knots(Basis& basis, size_t count, std::span<const double> x, std::span<const double> frequencies) {
  const Vector levels = Vector::LinSpaced(to_index(count), 0, 1);
  basis.parameters = frequency_quantiles(x, frequencies, span_of(levels));
  if (std::ranges::adjacent_find(basis.parameters) == basis.parameters.end()) return;
  // Ties have put two knots together, so spread them over the distinct values.
  std::vector<double> distinct(x.begin(), x.end());
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  if (distinct.size() < count) refuse_too_few_values(basis);
  basis.parameters = frequency_quantiles(distinct, std::vector<double>(distinct.size(), 1), span_of(levels));
}

/// Column k is the natural cubic spline that is one at knot k + 1 and zero at the others. So a coefficient is the
/// logit at its knot, less that at the first.
Columns apply_spline(std::span<const double> knot, std::span<const double> x) {
  const Index last = std::ssize(knot) - 1;
  const auto gap = [&](Index i) { return knot[to_size(i) + 1] - knot[to_size(i)]; };
  // Row i holds each spline's second derivative at knot i, from a tridiagonal system.
  Matrix bend = Matrix::Zero(last + 1, last + 1);
  Vector ratio = Vector::Zero(last + 1);
  for (Index i = 1; i < last; ++i) {
    bend.row(i).segment(i - 1, 3) << 6 / gap(i - 1), -6 / gap(i - 1) - 6 / gap(i), 6 / gap(i);
    const double pivot = 2 * (gap(i - 1) + gap(i)) - gap(i - 1) * ratio[i - 1];
    ratio[i] = gap(i) / pivot;
    bend.row(i) = (bend.row(i) - gap(i - 1) * bend.row(i - 1)) / pivot;
  }
  for (Index i = last - 1; i > 0; --i) bend.row(i) -= ratio[i] * bend.row(i + 1);

  Columns columns(to_size(last), std::vector<double>(x.size()));
  for (size_t r = 0; r < x.size(); ++r) {
    const Index i = std::upper_bound(knot.begin() + 1, knot.end() - 1, x[r]) - knot.begin() - 1;
    const double b = (x[r] - knot[to_size(i)]) / gap(i);
    const double a = 1 - b;
    // Beyond the outer knots a natural spline is straight.
    const auto cubic = [](double t) { return t < 0 ? -t : t > 1 ? 2 * (t - 1) : t * t * t - t; };
    for (Index k = 1; k <= last; ++k) {
      columns[to_size(k) - 1][r] = (k == i       ? a
                                    : k == i + 1 ? b
                                                 : 0 * b) +
                                   (cubic(a) * bend(i, k) + cubic(b) * bend(i + 1, k)) * gap(i) * gap(i) / 6;
    }
  }
  return columns;
}

/// Rows x columns, for the natural splines that have these values at the knots.
Matrix interpolate(std::span<const double> knots, const Eigen::Ref<const Matrix>& values, std::span<const double> x) {
  Matrix columns = values.row(0).replicate(std::ssize(x), 1);
  const Columns cardinal = apply_spline(knots, x);
  for (Index k = 1; k < values.rows(); ++k)
    columns.noalias() += array_of(cardinal[to_size(k) - 1]).matrix() * (values.row(k) - values.row(0));
  return columns;
}

/// Splines whose squared second derivatives integrate to the squared length of their coefficients. None has a level or
/// a slope over the rows, and standard normal coefficients give a curve whose mean square is one.
void learn_smooth(Basis& basis, std::span<const double> x, std::span<const double> frequencies, const Array& share) {
  const Index size = to_index(basis.size);
  learn_knots(basis, basis.size + 2, x, frequencies);
  const Vector knots = to_vector(basis.parameters);
  const Vector gap = (knots.tail(size + 1) - knots.head(size + 1)) / (knots[size + 1] - knots[0]);
  Matrix penalty = ((gap.head(size) + gap.tail(size)) / 3).asDiagonal();  // on the second derivatives at inner knots
  penalty.diagonal(1) = penalty.diagonal(-1) = gap.segment(1, size - 1) / 6;
  double unused = 0;
  const Matrix bends = penalty * covariance_factor(penalty, 1, unused);
  Matrix values = Matrix::Zero(size + 2, size);
  for (Index i = 1; i <= size; ++i)
    values.row(i + 1) = values.row(i) + gap[i] * (bends.row(i - 1) + (values.row(i) - values.row(i - 1)) / gap[i - 1]);

  const double mean = (share * array_of(x)).sum();
  const Array centred = array_of(x) - mean;
  const Matrix columns = interpolate(span_of(knots), values, x);
  values.rowwise() -= share.matrix().transpose() * columns;
  values -= (knots.array() - mean).matrix() * ((share * centred).matrix().transpose() * columns) /
            (share * centred.square()).sum();
  values /= std::sqrt(share.matrix().dot(interpolate(span_of(knots), values, x).rowwise().squaredNorm()));
  basis.parameters.insert(basis.parameters.end(), values.data(), values.data() + values.size());
}

Columns to_columns(const Matrix& matrix) {
  Columns columns;
  for (Index k = 0; k < matrix.cols(); ++k) columns.push_back(to_std(span_of(matrix.col(k))));
  return columns;
}

/// As in R: the boundary is the range, and the inner knots are at quantiles of the values within it.
void learn_b_spline_knots(Basis& basis, std::span<const double> x, std::span<const double> frequencies) {
  std::vector<double>& knots = basis.parameters;
  if (std::isnan(knots.front()))
    std::tie(knots.front(), knots.back()) = std::pair(array_of(x).minCoeff(), array_of(x).maxCoeff());
  const Array inside = (array_of(x) >= knots.front() && array_of(x) <= knots.back()).select(array_of(frequencies), 0);
  if (std::isnan(knots[1]) && inside.sum() > 0) {
    const Vector levels = Vector::LinSpaced(std::ssize(knots), 0, 1);
    std::ranges::copy(frequency_quantiles(x, span_of(inside), span_of(levels).subspan(1, knots.size() - 2)),
                      knots.begin() + 1);
  }
  if (!has_sound_parameters(basis))
    refuse("{} needs knots that all differ and lie inside the data's range; ask for a smaller size, or use spline()",
           quote(basis.label));
}

/// As in R: equal widths, with the outer breaks a little beyond the range.
void learn_breaks(Basis& basis, std::span<const double> x) {
  constexpr double kMarginShare = 1e-3;
  if (!std::isnan(basis.parameters[0])) return;
  auto breaks = Vector::Map(basis.parameters.data(), to_index(basis.size) + 1);
  breaks.setLinSpaced(array_of(x).minCoeff(), array_of(x).maxCoeff());
  const double margin = kMarginShare * (breaks[breaks.size() - 1] - breaks[0]);
  if (!(margin > 0)) refuse_too_few_values(basis);
  breaks[0] -= margin;
  breaks[breaks.size() - 1] += margin;
}

CutRule rule_of(const Basis& basis) {
  return {basis.parameters[basis.size + 1] != 0, basis.parameters[basis.size + 2] != 0};
}

std::vector<std::string> interval_tags(const Basis& basis) {
  const CutRule rule = rule_of(basis);
  std::vector<std::string> tags;
  for (size_t k = 0; k < basis.size; ++k) {
    const bool has_left = !rule.closes_right || (rule.closes_both_ends && k == 0);
    const bool has_right = rule.closes_right || (rule.closes_both_ends && k + 1 == basis.size);
    tags.push_back(fmt::format("{}{:g},{:g}{}", has_left ? '[' : '(', basis.parameters[k], basis.parameters[k + 1],
                               has_right ? ']' : ')'));
  }
  return tags;
}

Columns apply_smooth(const Basis& basis, std::span<const double> x) {
  const Index size = to_index(basis.size);
  const Matrix curves = interpolate(std::span(basis.parameters).first(basis.size + 2),
                                    Matrix::Map(&basis.parameters[basis.size + 2], size + 2, size), x);
  return to_columns(curves);
}

/// Inputs x rows.
Matrix standardised_points(const Basis& basis, const Inputs& inputs) {
  Matrix points(inputs.size(), inputs[0].size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    points.row(to_index(i)) = (array_of(inputs[i]) - basis.parameters[2 * i]) / basis.parameters[2 * i + 1];
  }
  return points;
}

/// An evenly weighted sample of the points that does not depend on their order.
Matrix ordered_sample(const Matrix& points, const Array& share, size_t count) {
  std::vector<Index> order(to_size(points.cols()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index a, Index b) {
    return std::lexicographical_compare(points.col(a).begin(), points.col(a).end(), points.col(b).begin(),
                                        points.col(b).end());
  });
  const Array sorted_share = share(order);
  std::vector<Index> chosen;
  for (const size_t rank : kernels::cpu::resample(span_of(sorted_share), count, 0.4142)) chosen.push_back(order[rank]);
  return points(Eigen::all, chosen);
}

/// Centres by k-means, started from far-apart points.
void learn_rbf(Basis& basis, const Inputs& inputs, const Array& share) {
  for (const std::span<const double> input : inputs) {
    const double mean = (share * array_of(input)).sum();
    const double sd = std::sqrt((share * (array_of(input) - mean).square()).sum());
    basis.parameters.insert(basis.parameters.end(), {mean, sd > 0 ? sd : 1});
  }
  const Matrix points = ordered_sample(standardised_points(basis, inputs), share, 4099);
  const Index count = to_index(basis.size);
  Matrix centres = Matrix::Zero(points.rows(), count);
  Eigen::RowVectorXd distance = Eigen::RowVectorXd::Constant(points.cols(), 1e300);
  kernels::Random random({});
  for (Index k = 0; k < count; ++k) {
    if (!(distance.sum() > 0)) refuse_too_few_values(basis);
    const Vector odds = distance / distance.sum();
    centres.col(k) = points.col(to_index(kernels::cpu::resample(span_of(odds), 1, random.uniform())[0]));
    distance = distance.cwiseMin((points.colwise() - centres.col(k)).colwise().squaredNorm());
  }
  for (int round = 0; round < 20; ++round) {
    // Each centre is drawn a little towards the mean, so that none is a training row.
    Matrix sums = 0.5 * centres;
    Eigen::RowVectorXd members = Eigen::RowVectorXd::Ones(count);
    for (Index s = 0; s < points.cols(); ++s) {
      Index nearest = 0;
      (centres.colwise() - points.col(s)).colwise().squaredNorm().minCoeff(&nearest);
      sums.col(nearest) += points.col(s);
      members[nearest] += 1;
    }
    centres = sums.array().rowwise() / members.array();
  }
  double width = count == 1 ? std::sqrt(static_cast<double>(points.rows())) : 0;
  for (Index k = 0; k < count && count > 1; ++k) {
    Eigen::RowVectorXd apart = (centres.colwise() - centres.col(k)).colwise().norm();
    apart[k] = HUGE_VAL;
    width += apart.minCoeff() / static_cast<double>(count);
  }
  basis.parameters.push_back(width);
  basis.parameters.insert(basis.parameters.end(), centres.reshaped().begin(), centres.reshaped().end());
}

Columns apply_rbf(const Basis& basis, const Inputs& inputs) {
  const Matrix points = standardised_points(basis, inputs);
  const double* width = &basis.parameters[2 * inputs.size()];
  Columns columns;
  for (Index k = 0; k < to_index(basis.size); ++k) {
    const Array squares =
        (points.colwise() - Vector::Map(width + 1 + k * points.rows(), points.rows())).colwise().squaredNorm();
    const Array bump = (squares / (-2 * *width * *width)).exp();
    columns.push_back(to_std(span_of(bump)));
  }
  return columns;
}

}  // namespace

size_t largest_map_size(BasisKind kind) { return kind == BasisKind::poly ? 30 : kind == BasisKind::rbf ? 2000 : 500; }

std::span<const double> knots_of(const Basis& basis) {
  const std::span<const double> all = basis.parameters;
  if (basis.kind == BasisKind::cut) return all.first(basis.size + 1);
  if (basis.kind == BasisKind::smooth) return all.first(basis.size + 2);
  return basis.kind == BasisKind::poly || basis.kind == BasisKind::rbf ? all.first(0) : all;
}

std::int32_t interval_of(const Basis& basis, double x) {
  const std::span<const double> breaks = knots_of(basis);
  const CutRule rule = rule_of(basis);
  const auto after = rule.closes_right ? std::ranges::lower_bound(breaks, x) : std::ranges::upper_bound(breaks, x);
  if (rule.closes_both_ends && (x == breaks.front() || x == breaks.back()))
    return x == breaks.front() ? 0 : static_cast<std::int32_t>(basis.size) - 1;
  return after == breaks.end() ? -1 : static_cast<std::int32_t>(after - breaks.begin()) - 1;
}

bool has_sound_parameters(const Basis& basis) {
  const size_t inputs = basis.inputs.size();
  const size_t count = basis.parameters.size();
  const auto ascends = [&] {
    return std::ranges::adjacent_find(knots_of(basis), std::not_fn(std::less())) == knots_of(basis).end();
  };
  switch (basis.kind) {
    case BasisKind::poly: return count == 2 * inputs * basis.size;
    case BasisKind::rbf: return count == (2 + basis.size) * inputs + 1;
    case BasisKind::smooth: return count == (basis.size + 2) * (basis.size + 1) && ascends();
    case BasisKind::cut: return count == basis.size + 3 && ascends();
    case BasisKind::bs: return count >= 2 && count <= basis.size + 1 && ascends();
    default: return count == basis.size + 1 && ascends();
  }
}

double map_width(const Basis& basis) {
  if (basis.kind != BasisKind::poly) return static_cast<double>(basis.size);
  double ways = 1;
  for (size_t k = 1; k <= basis.size; ++k)
    ways = ways * static_cast<double>(basis.inputs.size() + k) / static_cast<double>(k);
  return ways - 1;
}

std::vector<std::string> map_tags(const Basis& basis) {
  if (basis.kind == BasisKind::cut) return interval_tags(basis);
  std::vector<std::string> tags;
  for (const std::vector<size_t>& exponent :
       exponents(basis.kind == BasisKind::poly ? basis.inputs.size() : 1, basis.size)) {
    std::string& tag = tags.emplace_back();
    for (const size_t power : exponent) tag += fmt::format("{}{}", tag.empty() ? "" : ".", power);
  }
  return tags;
}

void learn_map(Basis& basis, const Inputs& inputs, std::span<const double> frequencies) {
  const Array share = array_of(frequencies) / array_of(frequencies).sum();
  if (basis.kind == BasisKind::poly) return learn_poly(basis, inputs, share);
  if (basis.kind == BasisKind::spline) return learn_knots(basis, basis.size + 1, inputs[0], frequencies);
  if (basis.kind == BasisKind::smooth) return learn_smooth(basis, inputs[0], frequencies, share);
  if (basis.kind == BasisKind::cut) return learn_breaks(basis, inputs[0]);
  basis.kind == BasisKind::rbf ? learn_rbf(basis, inputs, share) : learn_b_spline_knots(basis, inputs[0], frequencies);
}

Columns apply_map(const Basis& basis, const Inputs& inputs) {
  if (basis.kind == BasisKind::poly) return apply_poly(basis, inputs);
  if (basis.kind == BasisKind::ns) return to_columns(natural_splines(basis.parameters, inputs[0]));
  if (basis.kind == BasisKind::bs)
    return to_columns(b_splines(basis.parameters, to_index(basis.size + 2 - basis.parameters.size()), inputs[0]));
  if (basis.kind == BasisKind::smooth) return apply_smooth(basis, inputs[0]);
  return basis.kind == BasisKind::spline ? apply_spline(basis.parameters, inputs[0]) : apply_rbf(basis, inputs);
}

}  // namespace logis::host
