// The map from a standard draw u, which is all that a sampler sees, to the model's parameters.
//
// It ends in a Gaussian's *frame*, mean + factor * v, which the backend folds into the rows. This class is that dense
// Gaussian alone, with v = u. Others bend u on its way to v, or complete a sample with parameters that need no
// sampling.
#pragma once

#include "host/inference/problem.hpp"
#include "host/inference/sample.hpp"

namespace logis::host {

class Transport {
 public:
  Transport(Problem& problem, Gaussian frame) : problem_(problem), frame_(std::move(frame)) {}
  virtual ~Transport() = default;

  const Gaussian& frame() const { return frame_; }

  /// From u to v. It must be odd, since u and -u share their dot products.
  virtual kernels::Draws to_frame(const kernels::Draws& draws) const { return draws; }

  /// Of the whole map, the frame included.
  virtual void write_log_jacobian(const kernels::Draws& draws, kernels::Cells<double> out) const;

  /// Turns gradients in v into gradients in u, with that of the log Jacobian added.
  virtual void pull_back(const kernels::Draws& /*draws*/, kernels::Cells<float> /*gradients*/) const {}

  /// Call it once, on the sample that is kept.
  virtual void complete(Sample& /*sample*/) const {}

  /// From v to the parameters minus the frame's mean.
  const kernels::Multiplier<double>& to_deviations();

  /// Brings those deviations to the host.
  void write_deviations(const kernels::Draws& draws, Eigen::Ref<Batch> out);

 protected:
  Problem& problem() const { return problem_; }

 private:
  Problem& problem_;
  Gaussian frame_;
  kernels::Multiplier<double> to_deviations_;
};

}  // namespace logis::host
