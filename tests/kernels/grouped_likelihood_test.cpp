#include <random>

#include "host/base/algebra.hpp"
#include "host/multilevel/quadrature.hpp"
#include "kernels/cpu/backend.hpp"
#include "tests/support/backends.hpp"

namespace logis::test {
namespace {

using kernels::GroupedLayout;

/// Levels of one to five rows, with two features, one slot, and sites that are only roughly right.
struct GroupedCase {
  GroupedCase(size_t effects, bool is_plain, size_t levels, size_t draws) : rows{{2, 1, effects, 5, is_plain}} {
    std::mt19937_64 random(effects);  // NOLINT(cert-msc32-c, cert-msc51-cpp): a test must repeat
    std::normal_distribution<double> normal(0, 0.5);
    rows.starts = {0};
    for (size_t level = 0; level < levels; ++level) rows.starts.push_back(rows.starts.back() + 1 + level % 5);
    for (size_t r = 0; r < rows.count(); ++r) {
      for (size_t j = 0; j < 3 + effects; ++j) rows.cells.push_back(is_plain && j == 3 ? 1 : normal(random));
      const auto successes = static_cast<double>(random() % 2);
      rows.cells.insert(rows.cells.end(),
                        {successes, is_plain ? 1 - successes : 1.5, normal(random), 0.2, successes - 0.5});
      rows.slots.push_back(static_cast<std::int32_t>(2 + r % 3));
    }
    points = host::Matrix::NullaryExpr(host::to_index(draws), host::to_index(rows.layout.point_size()),
                                       [&] { return normal(random); });
  }

  /// Of one level, given its effects.
  double likelihood(const host::Vector& point, size_t level, const std::array<double, 2>& effects) const {
    const GroupedLayout& layout = rows.layout;
    long double sum = 0;
    for (size_t r = rows.starts[level]; r < rows.starts[level + 1]; ++r) {
      const double* row = &rows.cells[r * layout.cells()];
      long double logit = row[layout.place(GroupedLayout::offset)] + row[0] * point[0] + row[1] * point[1] +
                          row[2] * point[rows.slots[r]];
      for (size_t a = 0; a < layout.effects; ++a) logit += row[3 + a] * effects.at(a);
      sum += log_likelihood(logit, row[layout.place(GroupedLayout::successes)],
                            row[layout.place(GroupedLayout::failures)]);
    }
    return std::exp(static_cast<double>(sum));
  }

  /// By a fixed grid over the prior, for up to two effects.
  double exact(const host::Vector& point) const {
    constexpr double kStep = 0.4;
    const size_t effects = rows.layout.effects;
    const auto loading = [&](host::Index k) { return 5 + k < point.size() ? point[5 + k] : 0; };
    double sum = 0;
    for (size_t level = 0; level < rows.levels(); ++level) {
      double integral = 0;
      double mass = 0;
      for (int i = effects > 0 ? -17 : 17; i <= 17; ++i) {
        for (int j = effects > 1 ? -17 : 17; j <= 17; ++j) {
          const double weight = std::exp(-kStep * kStep * (i * i + j * j) / 2);
          integral +=
              weight * likelihood(point, level, {loading(0) * kStep * i, kStep * (loading(1) * i + loading(2) * j)});
          mass += weight;
        }
      }
      sum += std::log(integral / mass);
    }
    return sum;
  }

  kernels::GroupedRows rows;
  host::Matrix points;
};

class GroupedSums : public OnBackend {};

TEST_P(GroupedSums, MatchAGridOverEachLevelAndTheirOwnDifferences) {
  constexpr double kDifference = 1e-5;
  for (const auto& [effects, is_plain] :
       {std::pair<size_t, bool>{0, false}, {1, false}, {1, true}, {2, false}, {3, false}, {4, false}}) {
    const GroupedCase data(effects, is_plain, effects > 2 ? 4 : 60, effects > 2 ? 3 : 67);
    const kernels::Quadrature rule = host::integration_rule(effects, effects > 2 ? 4 : 6).value();
    const auto sums = backend->grouped_likelihood(data.rows);
    const host::Index last = data.points.rows() - 1;
    host::Matrix moved = data.points.row(last).replicate(data.points.cols() + 1, 1);
    moved.topRows(moved.cols()).diagonal().array() += kDifference;
    host::Vector around(moved.rows());
    sums->evaluate(host::cells_of(moved), rule, true, host::cells_of(around), {});
    for (const bool in_double : {false, true}) {
      SCOPED_TRACE(testing::Message() << effects << " effects, plain " << is_plain << ", double " << in_double);
      host::Vector values(data.points.rows());
      host::Matrix gradients(data.points.rows(), data.points.cols());
      sums->evaluate(host::cells_of(data.points), rule, in_double, host::cells_of(values), host::cells_of(gradients));
      EXPECT_NEAR(values[last], effects > 2 ? around[moved.cols()] : data.exact(data.points.row(last)), 1e-3);
      for (host::Index j = 0; j < moved.cols(); ++j)
        EXPECT_NEAR(gradients(last, j), (around[j] - around[moved.cols()]) / kDifference, 0.01);
    }
  }
}

LOGIS_ON_EVERY_BACKEND(GroupedSums);

TEST(GroupedDraws, HaveTheMomentsOfEachLevelsPosterior) {
  constexpr host::Index kCopies = 20'000;
  GroupedCase data(1, true, 70, 1);
  data.points(0, 5) = 2;
  const host::Matrix points = data.points.replicate(kCopies, 1);
  host::Batch drawn(kCopies, 70);
  kernels::cpu::draw_effects(data.rows, host::cells_of(points), host::lattice_rule(1, 5), false, {1},
                             host::cells_of(drawn), 2);
  for (const size_t level : {0, 4, 69}) {
    const Eigen::ArrayXd grid = Eigen::ArrayXd::LinSpaced(400, -14, 14);
    Eigen::ArrayXd mass = grid.unaryExpr(
        [&](double b) { return std::exp(-b * b / 8) * data.likelihood(data.points.row(0), level, {b}); });
    mass /= mass.sum();
    const double mean = (mass * grid).sum();
    const double variance = (mass * (grid - mean).square()).sum();
    const Eigen::ArrayXd found = drawn.col(host::to_index(level)).cast<double>();
    EXPECT_NEAR(found.mean(), mean, 4 * std::sqrt(variance / kCopies));
    EXPECT_NEAR((found - mean).square().mean(), variance, 0.05 * variance);
  }
}

}  // namespace
}  // namespace logis::test
