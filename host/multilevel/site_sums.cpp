#include "host/multilevel/site_sums.hpp"

#include "kernels/parallel.hpp"
#include "kernels/site.hpp"

namespace logis::host {
namespace {

using kernels::GroupedLayout;
using kernels::GroupedRows;

constexpr int kMostEffects = kernels::kMostIntegratedEffects;
using EffectVector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostEffects>;
using EffectMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMostEffects, kMostEffects>;

constexpr size_t kRowsInProduct = 256;
constexpr size_t kLeastRowsInTask = 512;
constexpr size_t kMostSiteTasks = 16;
constexpr size_t kCellsInTaskSums = size_t{1} << 23U;  // each task has a matrix of its own

/// A vector of the parameters that is zero but for the features and a few slots.
struct SparseRow {
  const double* values;  ///< The features', and then the slots'.
  std::span<const std::int32_t> slots;
};

SparseRow sparse_row(const GroupedRows& rows, size_t r) {
  return {&rows.cells[r * rows.layout.cells()], {rows.slots.data() + r * rows.layout.slots, rows.layout.slots}};
}

double dot(const SparseRow& row, size_t features, const double* dense) {
  double sum = 0;
  for (size_t j = 0; j < features; ++j) sum += row.values[j] * dense[j];
  for (size_t k = 0; k < row.slots.size(); ++k) sum += row.values[features + k] * dense[row.slots[k]];
  return sum;
}

/// Sums of weighted outer products. Those among the features wait for a matrix product.
class OuterProducts {
 public:
  explicit OuterProducts(const GroupedLayout& layout)
      : features_(to_index(layout.features)),
        sums_{Matrix::Zero(to_index(layout.parameters), to_index(layout.parameters)),
              Vector::Zero(to_index(layout.parameters))},
        plain_(features_, kRowsInProduct),
        weighted_(features_, kRowsInProduct) {}

  void add(const SparseRow& row, double weight, double pull) {
    const auto x = Vector::Map(row.values, features_);
    const double* multipliers = row.values + features_;
    plain_.col(waiting_) = x;
    weighted_.col(waiting_) = weight * x;
    sums_.shift.head(features_) += pull * x;
    for (size_t k = 0; k < row.slots.size(); ++k) {
      auto column = sums_.precision.col(row.slots[k]);
      column.head(features_) += multipliers[k] * weighted_.col(waiting_);
      for (size_t m = 0; m < row.slots.size(); ++m) column[row.slots[m]] += weight * multipliers[k] * multipliers[m];
      sums_.shift[row.slots[k]] += pull * multipliers[k];
    }
    if (++waiting_ == plain_.cols()) flush();
  }

  /// The slots' rows lack the features' columns.
  SiteSums finish() && {
    flush();
    return std::move(sums_);
  }

 private:
  void flush() {
    sums_.precision.topLeftCorner(features_, features_) +=
        product(weighted_.leftCols(waiting_), plain_.leftCols(waiting_).transpose(), 1);
    waiting_ = 0;
  }

  Index features_;
  SiteSums sums_;
  Matrix plain_, weighted_;
  Index waiting_ = 0;
};

/// One level of the integrated grouping. Given the parameters x, its standardised effects are
/// factor * (pull - coupling' x + a standard normal).
class EliminatedLevel {
 public:
  EliminatedLevel(const GroupedRows& rows, const Matrix& loading)
      : rows_(rows), loading_(loading), place_of_slot_(rows.layout.parameters, -1) {}

  void read(size_t level) {
    const GroupedLayout& layout = rows_.layout;
    const Index effects = to_index(layout.effects);
    for (const std::int32_t slot : slots_) place_of_slot_[static_cast<size_t>(slot)] = -1;
    slots_.clear();
    for (size_t k = rows_.starts[level] * layout.slots; k < rows_.starts[level + 1] * layout.slots; ++k) {
      Index& place = place_of_slot_[static_cast<size_t>(rows_.slots[k])];
      if (place >= 0) continue;
      place = to_index(layout.features + slots_.size());
      slots_.push_back(rows_.slots[k]);
    }
    coupling.setZero(to_index(layout.features + slots_.size()), effects);
    EffectMatrix precision = EffectMatrix::Identity(effects, effects);
    pull.setZero(effects);
    for (size_t r = rows_.starts[level]; r < rows_.starts[level + 1]; ++r) {
      const SparseRow row = sparse_row(rows_, r);
      const double weight = row.values[layout.place(GroupedLayout::site_precision)];
      const double shift = row.values[layout.place(GroupedLayout::site_shift)] -
                           weight * row.values[layout.place(GroupedLayout::offset)];
      const EffectVector z = loaded(row);
      for (Index a = 0; a < effects; ++a) {
        pull[a] += shift * z[a];
        for (Index b = 0; b < effects; ++b) precision(b, a) += weight * z[a] * z[b];
        for (size_t j = 0; j < layout.features + layout.slots; ++j)
          coupling(place_of(row, j), a) += weight * z[a] * row.values[j];
      }
    }
    whiten(precision);
  }

  /// What multiplies the standardised effects in a row's logit.
  EffectVector loaded(const SparseRow& row) const {
    return loading_.transpose().lazyProduct(
        Vector::Map(row.values + rows_.layout.effect_multiplier(0), loading_.rows()));
  }

  /// The row of `coupling` for a row's value j.
  Index place_of(const SparseRow& row, size_t j) const {
    const size_t features = rows_.layout.features;
    return j < features ? to_index(j) : place_of_slot_[static_cast<size_t>(row.slots[j - features])];
  }

  Index parameter_at(Index place) const {
    const Index features = to_index(rows_.layout.features);
    return place < features ? place : slots_[to_size(place - features)];
  }

  SparseRow coupling_of(Index effect) const { return {coupling.col(effect).data(), slots_}; }

  EffectMatrix factor;
  EffectVector pull;
  Matrix coupling;

 private:
  /// Gram-Schmidt under the precision, which leaves factor * factor' its inverse.
  void whiten(const EffectMatrix& precision) {
    factor.setIdentity(precision.rows(), precision.rows());
    for (Index a = 0; a < precision.rows(); ++a) {
      for (Index b = 0; b < a; ++b) {
        const double overlap = precision.col(a).dot(factor.col(b));
        factor.col(a) -= overlap * factor.col(b);
        coupling.col(a) -= overlap * coupling.col(b);
        pull[a] -= overlap * pull[b];
      }
      const double length = std::sqrt(std::max(precision.col(a).dot(factor.col(a)), 1.0));
      factor.col(a) /= length;
      coupling.col(a) /= length;
      pull[a] /= length;
    }
  }

  const GroupedRows& rows_;
  EffectMatrix loading_;
  std::vector<Index> place_of_slot_;
  std::vector<std::int32_t> slots_;
};

std::vector<size_t> site_tasks(const GroupedRows& rows, size_t most) {
  return rows.chunks(std::clamp<size_t>(rows.count() / kLeastRowsInTask, 1, std::min(most, kMostSiteTasks)));
}

/// The variance that the features alone give each of some rows' logits.
Vector feature_variances(const GroupedRows& rows, size_t first, size_t end, const Matrix& covariance) {
  const Index features = to_index(rows.layout.features);
  Vector variances(end - first);
  for (size_t r = first; r < end; r += kRowsInProduct) {
    const Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> x(sparse_row(rows, r).values, features,
                                                              to_index(std::min(kRowsInProduct, end - r)),
                                                              Eigen::OuterStride<>(to_index(rows.layout.cells())));
    variances.segment(to_index(r - first), x.cols()) =
        product(covariance.topLeftCorner(features, features), x, 1).cwiseProduct(x).colwise().sum();
  }
  return variances;
}

/// What the slots add to that.
double slot_variance(const SparseRow& row, size_t features, const Matrix& covariance) {
  double sum = 0;
  for (size_t k = 0; k < row.slots.size(); ++k) {
    const double* column = covariance.col(row.slots[k]).data();
    sum += row.values[features + k] * (dot(row, features, column) + dot({row.values, {}}, features, column));
  }
  return sum;
}

/// Returns the squared change, in sds, that a whole step would make to the row's own mean.
double move_site(double* fields, double mean, double variance, double damping) {
  constexpr double kLeastCavityShare = 1e-3;
  const double successes = fields[GroupedLayout::successes];
  const double failures = fields[GroupedLayout::failures];
  double& precision = fields[GroupedLayout::site_precision];
  double& shift = fields[GroupedLayout::site_shift];
  const double slope = shift - precision * mean;
  kernels::Site site;
  if (successes + failures == 1 && successes * failures == 0) {  // its one site is known, and so is its cavity
    const double sign = successes - failures;
    site = kernels::matched_site({sign * slope, precision}, sign * mean, variance, kLeastCavityShare);
    site.slope *= sign;
  } else {
    site = kernels::row_site({successes, successes + failures, 1, 0}, mean, variance);
  }
  const double pull = site.slope - slope;
  precision += damping * (site.curvature - precision);
  shift += damping * (site.slope + site.curvature * mean - shift);
  return pull * pull * variance;
}

}  // namespace

void start_sites(GroupedRows& rows) {
  for (size_t r = 0; r < rows.count(); ++r) {
    double* fields = &rows.cells[r * rows.layout.cells() + rows.layout.place(GroupedLayout::successes)];
    const double successes = fields[GroupedLayout::successes];
    const double failures = fields[GroupedLayout::failures];
    const double p = (successes + 0.5) / (successes + failures + 1);
    const double precision = fields[GroupedLayout::site_precision] = (successes + failures) * p * (1 - p);
    fields[GroupedLayout::site_shift] =
        precision * std::log((successes + 0.5) / (failures + 0.5)) + successes - (successes + failures) * p;
  }
}

SiteSums sum_sites(const GroupedRows& rows, const Matrix& loading, int threads) {
  const GroupedLayout& layout = rows.layout;
  const std::vector<size_t> firsts =
      site_tasks(rows, std::max<size_t>(kCellsInTaskSums / (layout.parameters * layout.parameters), 2));
  std::vector<SiteSums> parts(firsts.size() - 1);
  kernels::parallel_for(threads, parts.size(), [&](size_t task) {
    OuterProducts sums(layout);
    for (size_t r = rows.starts[firsts[task]]; r < rows.starts[firsts[task + 1]]; ++r) {
      const SparseRow row = sparse_row(rows, r);
      const double* fields = row.values + layout.place(GroupedLayout::successes);
      const double precision = fields[GroupedLayout::site_precision];
      sums.add(row, precision, fields[GroupedLayout::site_shift] - precision * fields[GroupedLayout::offset]);
    }
    EliminatedLevel level(rows, loading);
    for (size_t index = firsts[task]; index < firsts[task + 1] && layout.effects > 0; ++index) {
      level.read(index);
      for (Index a = 0; a < loading.rows(); ++a) sums.add(level.coupling_of(a), -1, -level.pull[a]);
    }
    parts[task] = std::move(sums).finish();
  });
  SiteSums& whole = parts[0];
  for (const SiteSums& part : std::span(parts).subspan(1)) {
    whole.precision += part.precision;
    whole.shift += part.shift;
  }
  const Index features = to_index(layout.features);
  const Index others = whole.shift.size() - features;
  whole.precision.bottomLeftCorner(others, features) = whole.precision.topRightCorner(features, others).transpose();
  return std::move(whole);
}

SiteUpdate update_sites(GroupedRows& rows, const Matrix& loading, const Vector& mean, const Matrix& covariance,
                        double damping, int threads) {
  const GroupedLayout& layout = rows.layout;
  const Index effects = to_index(layout.effects);
  const std::vector<size_t> firsts = site_tasks(rows, kMostSiteTasks);
  SiteUpdate update{{Matrix(effects, rows.levels()), Matrix(effects * effects, rows.levels())}};
  Vector changes = Vector::Zero(std::ssize(firsts));
  kernels::parallel_for(threads, firsts.size() - 1, [&](size_t task) {
    const size_t first_row = rows.starts[firsts[task]];
    const Vector from_features = feature_variances(rows, first_row, rows.starts[firsts[task + 1]], covariance);
    EliminatedLevel level(rows, loading);
    Matrix shared;                 // covariance * coupling, where the level's rows are not zero
    EffectVector centre(effects);  // and the moments of what the level's factor multiplies
    EffectMatrix spread(effects, effects);
    for (size_t index = firsts[task]; index < firsts[task + 1]; ++index) {
      if (effects > 0) {
        level.read(index);
        shared.resizeLike(level.coupling);
        for (Index a = 0; a < effects; ++a) {
          centre[a] = level.pull[a] - dot(level.coupling_of(a), layout.features, mean.data());
          for (Index k = 0; k < shared.rows(); ++k)
            shared(k, a) = dot(level.coupling_of(a), layout.features, covariance.col(level.parameter_at(k)).data());
        }
        spread = level.coupling.transpose().lazyProduct(shared) + EffectMatrix::Identity(effects, effects);
        update.levels.means.col(to_index(index)) = level.factor.lazyProduct(centre);
        const EffectMatrix half = level.factor.lazyProduct(spread);
        Matrix::Map(update.levels.covariances.col(to_index(index)).data(), effects, effects) =
            half.lazyProduct(level.factor.transpose());
      }
      for (size_t r = rows.starts[index]; r < rows.starts[index + 1]; ++r) {
        const SparseRow row = sparse_row(rows, r);
        double* fields = &rows.cells[r * layout.cells() + layout.place(GroupedLayout::successes)];
        double logit = fields[GroupedLayout::offset] + dot(row, layout.features, mean.data());
        double variance = from_features[to_index(r - first_row)] + slot_variance(row, layout.features, covariance);
        if (effects > 0) {
          const EffectVector z = level.factor.transpose().lazyProduct(level.loaded(row));
          logit += z.dot(centre);
          for (Index a = 0; a < effects; ++a) {
            variance += z[a] * spread.col(a).dot(z);
            for (size_t j = 0; j < layout.features + layout.slots; ++j)
              variance -= 2 * z[a] * row.values[j] * shared(level.place_of(row, j), a);
          }
        }
        changes[to_index(task)] += move_site(fields, logit, std::max(variance, 0.0), damping);
      }
    }
  });
  update.change = changes.sum();
  return update;
}

}  // namespace logis::host
