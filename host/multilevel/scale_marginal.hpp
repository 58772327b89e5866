// What the sites say of one set's hyperparameters. They make the likelihood Gaussian, so its effects integrate out.
#pragma once

#include "host/multilevel/propagation.hpp"
#include "host/multilevel/quantile_map.hpp"

namespace logis::host {

/// Up to this many parameters are turned to their eigenvectors, along which a scale acts on each by itself.
inline constexpr Index kMostRotated = 256;

/// A map for each hyperparameter, from its density while the others stay at `at`. Those that were held there have their
/// peak put there.
std::vector<QuantileMap> scale_maps(const ConditionalGaussian& at, const ParameterSet& set, bool from_prior_alone);

}  // namespace logis::host
