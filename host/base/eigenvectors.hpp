#pragma once

#include "host/base/algebra.hpp"

namespace logis::host {

struct Eigenvectors {
  Vector values;  ///< Ascending.
  Matrix vectors;
};

/// Of a symmetric matrix. It has no fast products, so it suits a few hundred rows.
Eigenvectors eigenvectors(const Matrix& symmetric);

}  // namespace logis::host
