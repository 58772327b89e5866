// The posterior probability that a point's probability is under a threshold, however rare that is.
#pragma once

#include "logis/data.hpp"
#include "logis/options.hpp"
#include "logis/sampling.hpp"

namespace logis {

struct TailOptions {
  double below = 0.5;
  std::size_t draws = 100'000;  ///< For each point.
  std::uint64_t seed = 1;
  Compute compute{};
};

/// One for each point; NaN for a point that cannot be scored. `training` must be the data that the model was fitted to.
LOGIS_API std::vector<Expectation> tail_probabilities(const Model& model, const Table& training, const Table& points,
                                                      const TailOptions& options = {});
LOGIS_API std::vector<Expectation> tail_probabilities(const Model& model, const Data& training, const Data& points,
                                                      const TailOptions& options = {});

}  // namespace logis
