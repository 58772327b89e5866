#include "host/base/eigenvectors.hpp"

#include <Eigen/Eigenvalues>

namespace logis::host {

Eigenvectors eigenvectors(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace logis::host
