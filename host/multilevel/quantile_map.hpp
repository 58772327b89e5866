// A smooth, increasing map that takes a standard normal to nearly a given distribution of one number.
#pragma once

#include <functional>

#include "host/base/algebra.hpp"

namespace logis::host {

class QuantileMap {
 public:
  /// The density need not be normalised. Most of its mass lies within some multiple of `width` from `start`.
  QuantileMap(const std::function<double(double)>& log_density, double start, double width);

  struct Image {
    double value, slope, curvature;
  };
  Image operator()(double x) const;

 private:
  Vector values_, slopes_;  ///< At evenly spaced knots, between which it is cubic. Beyond them it is straight.
};

}  // namespace logis::host
