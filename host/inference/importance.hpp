// Importance sampling in antithetic couples, u and -u, which share their dot products with the rows.
#pragma once

#include "host/inference/sample.hpp"
#include "host/inference/target.hpp"
#include "host/inference/weights.hpp"

namespace logis::host {

/// A symmetric distribution in a target's whitened coordinates.
struct Proposal {
  /// Turns standard normals into draws; row s may use Random(seed, stream, first + s).
  std::function<void(Batch& normals, std::uint32_t stream, size_t first)> shape;
  std::function<Vector(const Batch&)> log_density;

  static Proposal student_t(const Problem& problem, double df);

  /// For a target whose Gaussian has the prior's locations and scales.
  static Proposal prior(const Problem& problem);
};

class ImportanceSampler {
 public:
  ImportanceSampler(Problem& problem, Target& target, Proposal proposal)
      : problem_(problem), target_(target), proposal_(std::move(proposal)), stream_(problem.new_stream()) {}

  /// Draws until there are this many in all.
  void draw(size_t count, std::string_view stage = "sampling");

  /// Draws until the effective sample size is reached, or plainly will not be within the cap.
  void reach(double ess, double expected_efficiency, size_t cap);

  const Weights& weights() const { return weights_; }

  /// Raw, in the sample's order.
  std::vector<double> log_weights() const;

  /// Call it once, last.
  Sample take_sample();

 private:
  Problem& problem_;
  Target& target_;
  Proposal proposal_;
  std::uint32_t stream_;
  std::vector<Batch> batches_;
  std::vector<double> plus_;  ///< Log weights at u.
  std::vector<double> minus_;
  size_t count_ = 0;
  Weights weights_;
};

}  // namespace logis::host
