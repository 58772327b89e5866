#include "host/multilevel/arrangement.hpp"

#include <numeric>
#include <utility>

#include "host/base/eigenvectors.hpp"
#include "host/base/messages.hpp"
#include "kernels/cpu/draws.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

// Fewer levels are sampled well enough, and their scale would bend the rest of the posterior. By a level's effects.
constexpr std::array<Index, kernels::kMostIntegratedEffects> kLeastIntegratedLevels{64, 200, 300, 400};

constexpr Index kMostParameters = 8000;   // the factor of their precision is dense
constexpr size_t kRowsInPlainLevel = 32;  // whose sum float still holds well
constexpr double kLeastEigenvalueShare = 1e-12;
constexpr size_t kRowsInFillTask = 8192;

using Layout = kernels::GroupedLayout;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const RowMajor> cells_in(const kernels::FetchedRows& design) {
  return {design.features.data(), std::ssize(design.observations), to_index(design.width)};
}

}  // namespace

DesignColumns::DesignColumns(const Encoding& encoding)
    : coefficients(static_cast<size_t>(encoding.coefficient_count())), first_effect{coefficients} {
  for (const Grouping& grouping : encoding.groupings)
    first_effect.push_back(first_effect.back() + encoding.effect_count(grouping));
}

Arrangement::Arrangement(const kernels::FetchedRows& design, const Encoding& encoding,
                         const std::vector<LearntScale>& scales, const Prior& prior,
                         const std::vector<bool>& has_own_prior, int threads)
    : hyperparameters(hyperparameter_count(scales)), units_(Vector::Ones(prior.size())) {
  order_coefficients(encoding, scales, prior, has_own_prior);
  if (scales[0].kind == LearntScale::slopes && to_size(sets[0].count) > design.observations.size())
    reduce_slopes(design, threads);
  Index next = fixed_prior.size();
  for (ParameterSet& set : sets) set.first = std::exchange(next, next + set.count);
  rows.layout.parameters = rows.layout.features = to_size(next);
  if (next > kMostParameters)
    refuse("a model with a learnt scale may have {} coefficients, or more if it has fewer rows; this has {}",
           kMostParameters, next);
  order_groupings(encoding, scales);
  fill_rows(design, DesignColumns(encoding), threads);
}

void Arrangement::order_coefficients(const Encoding& encoding, const std::vector<LearntScale>& scales,
                                     const Prior& prior, const std::vector<bool>& has_own_prior) {
  std::vector<size_t> owner(to_size(prior.size()));  // zero for the fixed prior, or one more than a set
  for (const LearntScale& scale : scales) {
    if (scale.kind == LearntScale::grouping) continue;
    sets.push_back({scale});
    for (size_t j = 0; j < owner.size() && scale.kind == LearntScale::slopes; ++j) owner[j] = has_own_prior[j] ? 0 : 1;
    if (scale.kind == LearntScale::smooth)
      std::fill_n(&owner[encoding.first_coefficient(scale.index)], encoding.width(encoding.terms[scale.index]),
                  sets.size());
  }
  order_.resize(owner.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](Index j) { return owner[to_size(j)]; });
  for (size_t j = 0; j < owner.size(); ++j) {
    if (owner[j] == 0) continue;
    ParameterSet& set = sets[owner[j] - 1];
    ++set.count;
    if (set.scale.kind == LearntScale::slopes) units_[to_index(j)] = prior.scale[to_index(j)];
  }
  if (!sets.empty() && sets[0].count == 0)
    refuse("{} needs a slope whose prior is not set", option("prior-scale", "learn"));
  const std::vector<Index> fixed(order_.begin(), order_.begin() + std::ranges::count(owner, 0));
  fixed_prior = {prior.shape, prior.location(fixed), prior.scale(fixed)};
}

void Arrangement::reduce_slopes(const kernels::FetchedRows& design, int threads) {
  const std::vector<Index> slopes(&order_[to_size(fixed_prior.size())],
                                  &order_[to_size(fixed_prior.size())] + sets[0].count);
  const Matrix x = cells_in(design)(Eigen::all, slopes) * units_(slopes).asDiagonal();
  const Eigenvectors gram = eigenvectors(product(x, x.transpose(), threads));
  const Index rank = std::max<Index>((gram.values.array() > kLeastEigenvalueShare * gram.values.maxCoeff()).count(), 1);
  const Matrix combinations =
      gram.vectors.rightCols(rank) * gram.values.tail(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  span_ = product(x.transpose(), combinations, threads);
  sets[0].count = rank;
}

void Arrangement::order_groupings(const Encoding& encoding, const std::vector<LearntScale>& scales) {
  std::vector<ParameterSet> groupings;
  for (const LearntScale& scale : scales) {
    if (scale.kind == LearntScale::grouping)
      groupings.push_back({scale, std::ssize(encoding.groupings[scale.index].levels)});
  }
  std::ranges::stable_sort(groupings, std::greater(),
                           [](const ParameterSet& set) { return set.count * set.effects(); });
  const auto integrated = std::ranges::find_if(groupings, [](const ParameterSet& set) {
    return to_size(set.effects()) <= kernels::kMostIntegratedEffects &&
           set.count >= kLeastIntegratedLevels.at(to_size(set.effects()) - 1);
  });
  Layout& layout = rows.layout;
  for (auto set = groupings.begin(); set != groupings.end(); ++set) {
    if (set == integrated) continue;
    set->first = parameters();
    layout.parameters += to_size(set->count * set->effects());
    layout.slots += to_size(set->effects());
    sets.push_back(*set);
    if (parameters() > kMostParameters)
      refuse(
          "with {}, the model has {} coefficients and effects, and the limit is {}; only one grouping, with at most {} "
          "effects a level, may go beyond it",
          quote(encoding.groupings[set->scale.index].name()), parameters(), kMostParameters,
          kernels::kMostIntegratedEffects);
  }
  if (integrated == groupings.end()) return;
  layout.effects = to_size(integrated->effects());
  sets.push_back(*integrated);
}

void Arrangement::fill_rows(const kernels::FetchedRows& design, const DesignColumns& columns, int threads) {
  const auto x = cells_in(design);
  const size_t count = design.observations.size();
  const auto level_of = [&](size_t r, const ParameterSet& set) {
    return static_cast<Index>(x(to_index(r), to_index(columns.level(set.scale.index))));
  };
  std::vector<size_t> places(count);
  for (size_t r = 0; r < count; ++r)
    places[r] = integrated() == nullptr ? r / kRowsInPlainLevel : to_size(level_of(r, *integrated()));
  rows.starts.assign(std::ranges::max(places) + 2, 0);
  for (const size_t level : places) ++rows.starts[level + 1];
  std::partial_sum(rows.starts.begin(), rows.starts.end(), rows.starts.begin());
  std::vector<size_t> next = rows.starts;
  for (size_t& place : places) place = next[place]++;

  const Layout& layout = rows.layout;
  const Index fixed = fixed_prior.size();
  rows.cells.resize(count * layout.cells());
  rows.slots.resize(count * layout.slots);
  kernels::parallel_ranges(threads, count, kRowsInFillTask, [&](size_t first, size_t length) {
    Matrix features = x.middleRows(to_index(first), to_index(length))(Eigen::all, order_) * units_(order_).asDiagonal();
    if (span_.size() > 0) {
      const Matrix whole = std::exchange(features, Matrix(length, layout.features));
      features << whole.leftCols(fixed), product(whole.middleCols(fixed, span_.rows()), span_, 1),
          whole.rightCols(whole.cols() - fixed - span_.rows());
    }
    for (size_t r = first; r < first + length; ++r) {
      double* cell = std::ranges::copy(features.row(to_index(r - first)), &rows.cells[places[r] * layout.cells()]).out;
      std::int32_t* slot = rows.slots.data() + places[r] * layout.slots;
      for (const ParameterSet& set : sets) {
        for (Index a = 0; a < set.effects() && set.scale.kind == LearntScale::grouping; ++a) {
          *cell++ = x(to_index(r), to_index(columns.first_effect[set.scale.index]) + a);
          if (!set.is_integrated()) *slot++ = static_cast<std::int32_t>(set.first_of(a) + level_of(r, set));
        }
      }
      const kernels::Observation& row = design.observations[r];
      cell[Layout::successes] = row.total_successes();
      cell[Layout::failures] = row.total_failures();
      cell[Layout::offset] = row.offset;
    }
  });
  const auto multiplier = [&](size_t r) { return rows.cells[r * layout.cells() + layout.effect_multiplier(0)]; };
  rows.layout.is_plain =
      layout.effects == 1 && std::ranges::all_of(design.observations, [](const kernels::Observation& row) {
        return row.trials == 1 && row.weight == 1;
      });
  for (size_t level = 0; level < rows.levels() && layout.is_plain; ++level) {
    for (size_t r = rows.starts[level]; r < rows.starts[level + 1]; ++r)
      rows.layout.is_plain &= multiplier(r) == multiplier(rows.starts[level]);
  }
}

Matrix Arrangement::coefficients(const MatrixRef& points, const MatrixRef& hyperparameters,
                                 const kernels::RandomKey& key) const {
  Matrix ordered = points.leftCols(features());
  if (span_.size() > 0) {
    Batch normals(points.rows(), span_.rows());
    kernels::cpu::HostDraws().normals(key, cells_of(normals));
    const Matrix from_prior = hyperparameters.col(0).array().exp().matrix().asDiagonal() * normals.cast<double>();
    const Index fixed = fixed_prior.size();
    const Matrix lacking = points.middleCols(fixed, span_.cols()) - product(from_prior, span_, 1);
    ordered.resize(points.rows(), units_.size());
    ordered << points.leftCols(fixed), from_prior + product(lacking, span_.transpose(), 1),
        points.middleCols(fixed + span_.cols(), features() - fixed - span_.cols());
  }
  Matrix all(points.rows(), units_.size());
  all(Eigen::all, order_) = ordered * units_(order_).asDiagonal();
  return all;
}

}  // namespace logis::host
