// The sums over rows that are always in double.
#pragma once

#include "kernels/cuda/feed.hpp"

namespace logis::kernels::cuda {

/// The session's device must be current in every call.
class RowSums {
 public:
  RowSums(Session& session, Feed& feed, const Rows& rows) : session_(session), feed_(feed), rows_(rows) {}

  /// Newton's terms at the centre if the frame has no factor, else expectation propagation's.
  Quadratic quadratic(const Frame& frame);

  std::vector<double> evaluate(std::span<const double> points);

 private:
  Session& session_;
  Feed& feed_;
  const Rows& rows_;
  DeviceFrame frame_;
  DeviceBytes sites_, values_, scaled_, sums_;
};

}  // namespace logis::kernels::cuda
