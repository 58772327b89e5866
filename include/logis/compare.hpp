#pragma once

#include "logis/model.hpp"

namespace logis {

/// One model against the best of those compared.
struct Comparison {
  double log_bayes_factor = 0;  ///< Against the model of highest evidence.
  std::optional<double> log_bayes_factor_se{};
  double probability = 0;  ///< If the models were equally likely beforehand.
  std::optional<double> probability_se{};
  std::optional<double> elpd_difference{};  ///< Against the model of highest elpd, if all were fitted with LOO.
  std::optional<double> elpd_difference_se{};
};

/// In the order given. Throws if the models were fitted to different rows or outcomes.
LOGIS_API std::vector<Comparison> compare(std::span<const Model> models);

}  // namespace logis
