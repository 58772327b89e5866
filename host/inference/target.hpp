// All that a sampler sees of a posterior: an unnormalised density of standard draws u.
#pragma once

#include "host/inference/fault.hpp"
#include "host/inference/thinned_remainder.hpp"

namespace logis::host {

/// How the log weights were computed.
struct Computation {
  std::string device, kernel;
  kernels::Arithmetic arithmetic;
  std::optional<double> audit_error{};
  ThinningErrors thinning{};
};

class Target {
 public:
  virtual ~Target() = default;

  /// At u, and for two sides at -u too: draws x sides. Its integral over u is the evidence.
  virtual kernels::Values log_density(const kernels::Draws& draws, size_t sides) = 0;

  /// In float: good enough to steer by, and deterministic. Valid until the next call.
  virtual const kernels::Draws& gradients(const kernels::Draws& draws) = 0;

  /// A sample's centre is this Gaussian's mean.
  virtual const Gaussian& frame() const = 0;

  /// Brings some draws to the host, as deviations from that.
  virtual void write_deviations(const kernels::Draws& draws, Eigen::Ref<Batch> out) = 0;

  virtual Computation computation() const = 0;

  /// This many of the last coordinates stand for learnt scales, which mix slowly and so are watched.
  virtual size_t scale_count() const { return 0; }

  /// While it is set, the densities only help to choose a proposal, so a costly audit may be spared.
  bool is_on_trial = false;
};

}  // namespace logis::host
