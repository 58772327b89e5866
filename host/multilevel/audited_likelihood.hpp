// The likelihood of grouped rows, by the coarsest quadrature and the fastest arithmetic that pass an audit. The audit
// repeats a few draws on the host, in double and with a far finer rule.
#pragma once

#include "host/inference/target.hpp"
#include "host/multilevel/arrangement.hpp"

namespace logis::host {

class AuditedLikelihood {
 public:
  /// It borrows all three.
  AuditedLikelihood(const Arrangement& model, kernels::Backend& backend, Problem& problem);

  /// Also sets the gradients, if they are wanted.
  Vector evaluate(const Matrix& points, Matrix* gradients = nullptr);

  /// Whether `evaluate` was right at these points. If not, it will be more exact from now on.
  bool passes_audit(const Matrix& points, const Vector& values);

  /// Points x (levels x effects), for the grouping that is integrated out.
  void draw_effects(const Matrix& points, const kernels::RandomKey& key, Eigen::Ref<Batch> out) const;

  Computation computation() const;

  /// If even the finest rule failed its audit by enough to matter.
  std::optional<Fault> fault() const;

 private:
  Vector on_host(const Matrix& points, const kernels::Quadrature& rule) const;
  bool refine();
  double shared_error(const Matrix& points, const Vector& values, double by_audit_rule);

  const kernels::GroupedRows& rows_;
  Problem& problem_;
  std::string device_;
  std::unique_ptr<kernels::GroupedLikelihood> sums_, host_sums_;
  bool in_double_;
  size_t fineness_;
  kernels::Quadrature rule_, finer_rule_;
  std::optional<double> bias_;  ///< The error that all draws share, which is taken off.
  double audit_error_ = 0;
};

}  // namespace logis::host
