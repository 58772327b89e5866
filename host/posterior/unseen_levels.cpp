#include "host/posterior/unseen_levels.hpp"

#include "kernels/random.hpp"

namespace logis::host {
namespace {

constexpr std::uint32_t kLevelStream = ~1U;  // apart from the fit's

/// A level for each draw. Each level gets its share of the draws' weight, in a shuffled order.
std::vector<size_t> draw_levels(const Variable& variable, const Vector& weights, kernels::Random random) {
  std::vector<std::pair<double, size_t>> order;
  for (size_t s = 0; s < to_size(weights.size()); ++s) order.emplace_back(random.uniform(), s);
  std::ranges::sort(order);
  const size_t count = variable.levels.size();
  const auto share = [&](size_t level) {
    return variable.shares.empty() ? 1 / static_cast<double>(count) : variable.shares[level];
  };
  std::vector<size_t> levels(order.size());
  size_t level = 0;
  double room = share(0);
  for (const auto& [unused, s] : order) {
    while (room < weights[to_index(s)] / 2 && level + 1 < count) room += share(++level);
    room -= weights[to_index(s)];
    levels[s] = level;
  }
  return levels;
}

}  // namespace

ModelState with_drawn_levels(const ModelState& fitted, const std::vector<size_t>& variables) {
  const Encoding& old = fitted.encoding;
  const Sample& sample = fitted.sample;
  ModelState state{.encoding = old, .multilevel = fitted.multilevel, .summary = {.seed = fitted.summary.seed}};
  std::map<size_t, std::vector<size_t>> drawn;
  for (const size_t v : variables) {
    drawn[v] = draw_levels(old.variables[v], sample.weights, kernels::Random({fitted.summary.seed + v, kLevelStream}));
    state.encoding.variables[v] = {.column = old.variables[v].column,
                                   .type = ColumnType::text,
                                   .levels = {"other"},
                                   .missing_level = 0,
                                   .other_level = 0};
  }
  const auto levels_of = [&](const Factor& factor) {
    const auto found = drawn.find(old.bases[factor.basis].inputs[0].variable);
    return found == drawn.end() || old.bases[factor.basis].kind != BasisKind::levels ? nullptr : &found->second;
  };
  for (Term& term : state.encoding.terms) {
    for (Factor& factor : term) factor.all_levels |= levels_of(factor) != nullptr;
  }

  Matrix draws = Matrix::Zero(sample.count(), static_cast<Index>(state.encoding.coefficient_count()));
  const auto add_column = [&](double centre, double scale) {
    state.scaling.centre.push_back(centre);
    state.scaling.scale.push_back(scale);
    return draws.col(std::ssize(state.scaling.scale) - 1);
  };
  if (old.intercept) add_column(0, 1) = sample.column(0);
  size_t first = old.intercept ? 1 : 0;
  for (size_t t = 0; t < old.terms.size(); first += static_cast<size_t>(old.width(old.terms[t++]))) {
    const Term& term = old.terms[t];
    const bool is_changed = std::ranges::any_of(term, levels_of);
    const Index target = std::ssize(state.scaling.scale);
    for (size_t k = 0; k < static_cast<size_t>(state.encoding.width(state.encoding.terms[t])); ++k) {
      is_changed ? add_column(0, fitted.scaling.scale[first])
                 : add_column(fitted.scaling.centre[first + k], fitted.scaling.scale[first + k]);
    }
    for (size_t k = 0; k < static_cast<size_t>(old.width(term)); ++k) {
      // Each old column gives its value to the draws that have its levels, and its centring to the intercept.
      Vector values = sample.column(to_index(first + k));
      if (is_changed) {
        values /= fitted.scaling.scale[first + k];
        if (old.intercept) draws.col(0) -= fitted.scaling.centre[first + k] * values;
        values *= fitted.scaling.scale[first];
      }
      size_t rest = k;
      size_t place = 0;
      size_t stride = 1;
      for (const Factor& factor : term) {
        const auto width = static_cast<size_t>(old.width(factor));
        if (const std::vector<size_t>* levels = levels_of(factor)) {
          const size_t level = rest % width + (factor.all_levels ? 0 : 1);
          for (Index s = 0; s < values.size(); ++s) values[s] = (*levels)[to_size(s)] == level ? values[s] : 0;
        } else {
          place += stride * (rest % width);
          stride *= width;
        }
        rest /= width;
      }
      draws.col(target + to_index(place)) += values;
    }
  }
  const Vector centre = draws.transpose() * sample.weights;
  state.sample = {centre, (draws.rowwise() - centre.transpose()).cast<float>(), sample.weights, {}};
  return state;
}

}  // namespace logis::host
