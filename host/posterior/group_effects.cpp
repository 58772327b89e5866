// Each level's effects, in the data's own units.
#include "host/base/messages.hpp"
#include "host/posterior/coefficients.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"
#include "logis/predictor.hpp"

namespace logis {

void ModelState::for_each_effect(int threads, const std::function<void(size_t, const host::Vector&)>& body) const {
  constexpr size_t kLevelsInTask = 64;
  const std::vector<host::GroupingPlace> places = host::grouping_places(encoding);
  for (size_t g = 0; g < encoding.groupings.size(); ++g) {
    const host::GroupingPlace place = places[g];
    const host::Matrix map = host::to_data_units(encoding, multilevel->columns, g);
    kernels::parallel_ranges(threads, host::to_size(place.levels), kLevelsInTask, [&](size_t start, size_t count) {
      for (size_t level = start; level < start + count; ++level) {
        const host::Index first = place.first_effect + host::to_index(level) * place.effects;
        const host::Matrix standardised =
            multilevel->deviations.middleCols(first, place.effects).cast<double>().rowwise() +
            multilevel->centre.segment(first, place.effects).transpose();
        for (host::Index a = 0; a < place.effects; ++a)
          body(host::to_size(first + a), standardised * map.row(a).transpose());
      }
    });
  }
}

std::vector<GroupEffect> Model::group_effects(double interval) const {
  validate(PredictOptions{interval});
  const host::Encoding& encoding = state_->encoding;
  std::vector<GroupEffect> all;
  for (const host::Grouping& grouping : encoding.groupings) {
    const std::string name = grouping.name();
    const std::vector<std::string> effects = encoding.effect_names(grouping);
    for (const std::string& level : grouping.levels) {
      for (const std::string& effect : effects) all.push_back({name, level, effect});
    }
  }
  state_->for_each_effect(thread_count(0), [&](size_t k, const host::Vector& values) {
    const Coefficient found = host::summarise_values("", state_->sample, values, interval);
    std::tie(all[k].mean, all[k].sd, all[k].lower, all[k].upper) =
        std::tie(found.mean, found.sd, found.lower, found.upper);
  });
  return all;
}

}  // namespace logis
