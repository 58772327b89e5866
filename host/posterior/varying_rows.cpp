#include "host/posterior/varying_rows.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "host/base/quantiles.hpp"
#include "kernels/parallel.hpp"
#include "kernels/random.hpp"

namespace logis::host {
namespace {

constexpr Index kCellsOfNewLevels = Index{1} << 22U;
constexpr Index kLeastSlices = 2000;  // with few draws, levels would otherwise share the same few values

class NewLevels {
 public:
  explicit NewLevels(const ModelState& state)
      : state_(state),
        parts_(std::max<Index>(kLeastSlices / state.sample.count(), 1)),
        slices_(to_vector(normal_slices(to_size(parts_ * state.sample.count()))).cast<float>()) {
    for (const LearntScale& scale : learnt_scales(state.encoding, state.multilevel->priors)) {
      if (scale.kind == LearntScale::grouping)
        loadings_.emplace_back(scale.covariance.loadings(scale.of(state.multilevel->hyperparameters)).cast<float>());
    }
  }

  /// Each effect takes every slice once, in an order of its own, which averages far better than independent draws.
  void draw(size_t grouping, std::string_view label, Eigen::Ref<Batch> out) const {
    const std::string name = state_.encoding.groupings[grouping].name();
    const std::uint64_t seed = XXH64(label.data(), label.size(), XXH64(name.data(), name.size(), state_.summary.seed));
    out.setZero();
    for (Index b = 0; b < out.cols(); ++b) {
      Eigen::VectorXf normals = slices_.head(out.rows());
      kernels::Random within({seed, static_cast<std::uint32_t>(b)});
      for (Index s = 0; s < normals.size() && parts_ > 1; ++s)
        normals[s] = slices_[s * parts_ + static_cast<Index>(within.uniform() * static_cast<double>(parts_))];
      kernels::RandomBits bits{};
      for (std::uint32_t s = 0; s < normals.size(); ++s) {
        if (s % 4 == 0) bits = kernels::random_bits({seed, static_cast<std::uint32_t>(b)}, s / 4);
        std::swap(normals[s], normals[static_cast<Index>((std::uint64_t{s} + 1) * bits.word[s % 4] >> 32U)]);
      }
      for (Index a = b; a < out.cols(); ++a)
        out.col(a) += loadings_[grouping].col(in_triangle(a, b)).cwiseProduct(normals);
    }
  }

 private:
  const ModelState& state_;
  Index parts_;  ///< Of one draw's slice.
  Eigen::VectorXf slices_;
  std::vector<Batch> loadings_;
};

/// The new levels of a run of rows: the first column of each, by its grouping and level.
struct NewColumns {
  std::map<std::pair<size_t, Index>, Index> firsts;
  Index count = 0;
};

}  // namespace

void for_varying_rows(const ModelState& state, const kernels::Rows& rows, const kernels::Rows& effect_columns,
                      std::span<const GroupIndex> levels, int threads,
                      const std::function<void(const kernels::Rows&, size_t)>& body) {
  const Multilevel& fitted = *state.multilevel;
  const std::vector<GroupingPlace> places = grouping_places(state.encoding);
  const std::vector<kernels::ColumnBlock> columns = effect_columns.columns();
  const Index draws = state.sample.count();
  std::optional<NewLevels> population;
  for (size_t first = 0, end = 0; first < rows.count; first = end) {
    NewColumns fresh;
    std::vector<kernels::VaryingTerm> terms;
    std::vector<double> offsets;
    std::vector<double> bounds;
    for (; end < rows.count && fresh.count * draws < kCellsOfNewLevels; ++end) {
      double& offset = offsets.emplace_back(rows.outcome.offsets.at(end));
      for (size_t g = 0; g < levels.size(); ++g) {
        const GroupingPlace& place = places[g];
        const Index level = levels[g].of_row[end];
        Index effect = place.first_effect + level * place.effects;
        if (level >= place.levels) {
          const auto [entry, is_new] = fresh.firsts.try_emplace({g, level - place.levels}, fresh.count);
          fresh.count += is_new ? place.effects : 0;
          effect = fitted.centre.size() + entry->second;
        }
        for (size_t j = to_size(place.first_column); j < to_size(places[g + 1].first_column); ++j, ++effect) {
          const double multiplier = (columns[j].at(end) - effect_columns.centre[j]) * effect_columns.inverse_scale[j];
          terms.push_back({static_cast<std::uint32_t>(effect), static_cast<float>(multiplier)});
          offset += multiplier * (level < place.levels ? fitted.centre[effect] : 0);
        }
      }
    }

    Batch new_effects(draws, fresh.count);
    if (fresh.count > 0 && !population) population.emplace(state);
    const std::vector<std::pair<std::pair<size_t, Index>, Index>> wanted(fresh.firsts.begin(), fresh.firsts.end());
    kernels::parallel_for(threads, wanted.size(), [&](size_t k) {
      const auto [g, label] = wanted[k].first;
      population->draw(g, levels[g].new_labels[to_size(label)],
                       new_effects.middleCols(wanted[k].second, places[g].effects));
    });
    const Eigen::VectorXf largest_new = new_effects.cwiseAbs().colwise().maxCoeff();
    bounds.resize(end - first);
    for (size_t k = 0; k < terms.size(); ++k) {
      const Index beyond = terms[k].effect - fitted.centre.size();
      bounds[k / columns.size()] += std::fabs(terms[k].multiplier) *
                                    (beyond < 0 ? fitted.largest_deviations[terms[k].effect] : largest_new[beyond]);
    }
    kernels::Rows part = rows.slice(first, end - first);
    part.outcome.offsets = {offsets.data()};
    part.varying = {columns.size(), terms.data(), bounds.data(), cells_of(new_effects)};
    body(part, first);
  }
}

}  // namespace logis::host
