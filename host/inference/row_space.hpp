// With more coefficients than rows and a Gaussian prior, the data speak only of the rows' span. That part is sampled,
// as a problem with one coefficient a row, and the rest is drawn exactly from the prior.
#pragma once

#include "host/inference/transport.hpp"
#include "host/rows/local_rows.hpp"

namespace logis::host {

class RowSpace {
 public:
  /// Takes all the standardised rows.
  RowSpace(FetchedRows rows, Prior prior);

  /// Its prior is standard normal. It borrows from this object.
  Problem small_problem(const FitOptions& options, int device, int threads);

  /// Turns draws of the small problem into draws of all the coefficients.
  void expand(Problem& problem, Sample& sample) const;

  /// Rows x coefficients: how a unit of each small coefficient moves the real ones.
  Matrix explained() const { return basis_.transpose() * prior_.scale.asDiagonal(); }

 private:
  Prior prior_;
  Matrix basis_;       ///< Coefficients x rows, orthonormal.
  FetchedRows small_;  ///< As wide as it is long.
  std::optional<LocalRows> small_rows_;
};

/// From draws of the small problem to all the coefficients.
class RowSpaceTransport final : public Transport {
 public:
  RowSpaceTransport(Problem& small, Gaussian frame, const RowSpace& space)
      : Transport(small, std::move(frame)), space_(space) {}

  void complete(Sample& sample) const override { space_.expand(problem(), sample); }

 private:
  const RowSpace& space_;
};

}  // namespace logis::host
