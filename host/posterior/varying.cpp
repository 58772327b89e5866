#include "host/posterior/varying.hpp"

#include "host/base/messages.hpp"

namespace logis::host {

void Multilevel::set_effects(Vector means, Batch from_means) {
  centre = std::move(means);
  deviations = std::move(from_means);
  largest_deviations = deviations.cwiseAbs().colwise().maxCoeff().cast<double>();
}

std::vector<GroupingPlace> grouping_places(const Encoding& encoding) {
  std::vector<GroupingPlace> places(1);
  for (const Grouping& grouping : encoding.groupings) {
    GroupingPlace& own = places.back();
    own.effects = to_index(encoding.effect_count(grouping));
    own.levels = std::ssize(grouping.levels);
    places.push_back({0, 0, own.first_column + own.effects, own.first_effect + own.effects * own.levels});
  }
  return places;
}

Matrix to_data_units(const Encoding& encoding, const ColumnScales& columns, size_t grouping) {
  const GroupingPlace place = grouping_places(encoding)[grouping];
  const Vector inverse_scale = to_vector(columns.scale).segment(place.first_column, place.effects).cwiseInverse();
  const Vector centre = to_vector(columns.centre).segment(place.first_column, place.effects);
  Matrix map = inverse_scale.asDiagonal();
  for (Index first = 0; const VaryingPart& part : encoding.groupings[grouping].parts) {
    const Index count = to_index(encoding.effect_count(part));
    map.row(first).segment(first, count) -= centre.cwiseProduct(inverse_scale).segment(first, count).transpose();
    first += count;
  }
  return map;
}

std::vector<std::string> hyperparameter_names(const Encoding& encoding, const ScalePriors& priors) {
  std::vector<std::string> names;
  for (const LearntScale& scale : learnt_scales(encoding, priors)) {
    if (scale.kind == LearntScale::slopes) names.emplace_back("prior scale");
    if (scale.kind == LearntScale::smooth)
      names.push_back(fmt::format("sd({})", encoding.bases[encoding.terms[scale.index][0].basis].label));
    if (scale.kind != LearntScale::grouping || scale.covariance.size() == 0) continue;
    const Grouping& grouping = encoding.groupings[scale.index];
    const std::vector<std::string> effects = encoding.effect_names(grouping);
    for (const std::string& effect : effects) names.push_back(fmt::format("sd({} | {})", effect, grouping.name()));
    for (const Covariance::Pair& pair : scale.covariance.pairs())
      names.push_back(fmt::format("cor({}, {} | {})", effects[to_size(pair.earlier)], effects[to_size(pair.later)],
                                  grouping.name()));
  }
  return names;
}

Matrix reported_hyperparameters(const Encoding& encoding, const Multilevel& fitted, const Matrix& hyperparameters) {
  Matrix reported = hyperparameters.array().exp();
  for (const LearntScale& scale : learnt_scales(encoding, fitted.priors)) {
    if (scale.kind != LearntScale::grouping || scale.covariance.size() == 0) continue;
    const Index effects = scale.covariance.effects();
    const Matrix map = to_data_units(encoding, fitted.columns, scale.index);
    const Matrix loadings = scale.covariance.loadings(scale.of(hyperparameters));
    auto own = scale.of(reported);
    std::vector<Matrix> unit_rows(to_size(effects), Matrix::Zero(loadings.rows(), effects));  // of map * loading
    for (Index a = 0; Matrix & row : unit_rows) {
      for (Index k = 0; k < effects; ++k)
        row.leftCols(k + 1) += map(a, k) * loadings.middleCols(in_triangle(k, 0), k + 1);
      own.col(a) = row.rowwise().norm();
      row.array().colwise() /= own.col(a++).array();
    }
    for (Index k = effects; const Covariance::Pair& pair : scale.covariance.pairs())
      own.col(k++) = unit_rows[to_size(pair.earlier)].cwiseProduct(unit_rows[to_size(pair.later)]).rowwise().sum();
  }
  return reported;
}

}  // namespace logis::host
