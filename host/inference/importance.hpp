// Importance sampling in antithetic couples, u and -u, which share their dot products with the rows.
#pragma once

#include "host/inference/sample.hpp"
#include "host/inference/target.hpp"
#include "host/inference/weights.hpp"

namespace logis::host {

/// A symmetric distribution in a target's whitened coordinates.
struct Proposal {
  /// Turns standard normals, which were drawn with this key, into draws.
  std::function<void(const kernels::Draws& normals, const kernels::RandomKey& key)> shape;
  std::function<void(const kernels::Draws& draws, kernels::Cells<double> out)> write_log_density;

  static Proposal student_t(const Problem& problem, double df);

  /// For a target whose Gaussian has the prior's locations and scales.
  static Proposal prior(const Problem& problem);
};

class ImportanceSampler {
 public:
  ImportanceSampler(Problem& problem, Target& target, Proposal proposal)
      : problem_(problem), target_(target), proposal_(std::move(proposal)), key_(problem.new_key()) {}

  /// Draws until there are this many in all.
  void draw(size_t count, std::string_view stage = "sampling");

  /// Draws until the effective sample size is reached, or plainly will not be within the cap.
  void draw_until(double ess, double expected_efficiency, size_t cap);

  const Weights& weights() const { return weights_; }

  /// Raw, in the sample's order.
  std::vector<double> log_weights() const;

  /// Call it once, last.
  Sample take_sample();

 private:
  Problem& problem_;
  Target& target_;
  Proposal proposal_;
  kernels::RandomKey key_;
  std::vector<kernels::Draws> batches_;
  kernels::Values log_weights_;  ///< Couples x sides.
  kernels::Values normalised_;
  Weights weights_;
};

}  // namespace logis::host
