// Simulating the events themselves, under each of a model's draws.
#pragma once

#include "host/posterior/scoring.hpp"

namespace logis::host {

/// What a row can add to a total.
struct Stake {
  double chances;     ///< Its trials times its weight.
  double amount;      ///< Of one event.
  std::uint64_t key;  ///< Decides its random numbers.
};

class EventSimulator {
 public:
  EventSimulator(const Model& model, const Compute& compute);

  const Sample& sample() const { return scoring_.state.sample; }

  /// Adds each row's events to `sums[groups[row]]`, for every draw. A negative group is skipped.
  void add(Design& design, std::span<const Stake> stakes, std::span<const std::int32_t> groups,
           std::span<double* const> sums);

 private:
  void add_row(const Stake& stake, size_t first, std::span<const double> p, double* sums) const;

  Scoring scoring_;
  std::vector<std::int32_t> bits_;
  Eigen::VectorXf normals_;
};

}  // namespace logis::host
