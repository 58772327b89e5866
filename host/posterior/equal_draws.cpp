#include "host/posterior/equal_draws.hpp"

#include <numeric>

#include "kernels/cpu/draws.hpp"
#include "logis/options.hpp"

namespace logis::host {

std::vector<size_t> choose_equal_draws(const ModelState& state, size_t count, std::uint64_t seed) {
  const auto all = static_cast<double>(state.sample.count());
  if (count == 0)
    count = static_cast<size_t>(std::fmax(std::fmin(std::round(state.summary.ess.value_or(all)), all), 1));
  kernels::Random random({seed, ~0U});
  std::vector<size_t> chosen = kernels::cpu::resample(span_of(state.sample.weights), count, random.uniform());
  // Shuffled, so that any leading part is a fair sample and no reader takes couples for autocorrelation.
  for (size_t s = count; s > 1; --s)
    std::swap(chosen[s - 1], chosen[static_cast<size_t>(random.uniform() * static_cast<double>(s))]);
  return chosen;
}

Model with_equal_draws(const ModelState& state, size_t count) {
  std::vector<size_t> chosen = choose_equal_draws(state, 0, FitOptions{}.seed);
  if (chosen.size() < count) chosen = choose_equal_draws(state, count, FitOptions{}.seed);
  chosen.resize(count);

  const Sample& all = state.sample;
  Sample sample{all.centre, Batch(count, all.centre.size()),
                Vector::Constant(to_index(count), 1 / static_cast<double>(count)), std::vector<Index>(count)};
  std::iota(sample.ancestors.begin(), sample.ancestors.end(), 0);
  for (Index j = 0; j < all.centre.size(); ++j)
    sample.deviations.col(j) = all.mirror(all.deviations.col(j).cast<double>())(chosen).cast<float>();
  ModelState fewer{.encoding = state.encoding,
                   .scaling = state.scaling,
                   .sample = std::move(sample),
                   .summary = {.seed = state.summary.seed}};
  if (!state.encoding.groupings.empty()) {
    const Multilevel& fitted = *state.multilevel;
    auto own = std::make_shared<Multilevel>(
        Multilevel{fitted.priors, fitted.hyperparameters(chosen, Eigen::all), fitted.columns});
    own->set_effects(fitted.centre, fitted.deviations(chosen, Eigen::all));
    fewer.multilevel = std::move(own);
  }
  return Model(std::make_shared<ModelState>(std::move(fewer)));
}

}  // namespace logis::host
