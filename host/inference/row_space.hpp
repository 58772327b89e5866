// With more coefficients than rows and a normal prior, the data speak only of the rows' span. That part is sampled,
// as a problem with one coefficient a row, and the rest is drawn exactly from the prior.
#pragma once

#include "host/inference/problem.hpp"
#include "host/inference/sample.hpp"

namespace logis::host {

class RowSpace {
 public:
  /// Takes all the standardised rows.
  RowSpace(FetchedRows rows, IndependentPrior prior);

  /// Its prior is standard normal. It borrows from this object.
  kernels::Rows rows() const { return small_.view(); }
  Vector reach() const;

  /// Turns draws of the small problem into draws of all the coefficients.
  void expand(Problem& problem, Sample& sample) const;

  /// Rows x coefficients: how a unit of each small coefficient moves the real ones.
  Matrix explained() const { return basis_.transpose() * prior_.scale.asDiagonal(); }

 private:
  IndependentPrior prior_;
  Matrix basis_;       ///< Coefficients x rows, orthonormal.
  FetchedRows small_;  ///< As wide as it is long.
};

}  // namespace logis::host
