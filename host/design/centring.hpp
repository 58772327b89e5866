// Products of centred numbers, so that the prior does not depend on where a column's zero is.
#pragma once

#include <functional>

#include "host/design/encoding.hpp"

namespace logis::host {

/// Centres each number in a product, as far as the model's lower terms make that the same model.
void centre_products(Encoding& encoding, const std::function<double(const Basis&)>& mean_of);

/// A centred product is the plain product, plus `weight` times each of some plain lower terms.
struct LowerTerm {
  size_t lower;  ///< A coefficient, as is the next.
  size_t product;
  double weight;
};

/// In the order of `lower`. Throws std::out_of_range if the encoding lacks one.
std::vector<LowerTerm> lower_terms(const Encoding& encoding);

}  // namespace logis::host
