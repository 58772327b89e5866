// The caller's arrays as a backend's rows.
#pragma once

#include "host/design/centring.hpp"
#include "kernels/rows.hpp"
#include "logis/data.hpp"

namespace logis::host {

/// Of arrays that are to be fitted. Throws unless they can be.
Encoding encoding_of(const Data& data, bool intercept);

/// Throws if the arrays' sizes disagree.
kernels::Rows rows_of(const Data& data, bool intercept);

/// Also throws if they are not the columns of a fitted model.
kernels::Rows rows_for(const Encoding& encoding, std::span<const LowerTerm> lower_terms, const Data& data);

}  // namespace logis::host
