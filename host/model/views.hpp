// The caller's arrays as a backend's rows.
#pragma once

#include "host/model/encoding.hpp"
#include "kernels/rows.hpp"
#include "logis/data.hpp"

namespace logis::host {

/// Throws if the arrays' sizes disagree.
kernels::Rows rows_of(const Data& data, bool intercept);

/// Also throws if they are not the columns of a fitted model.
kernels::Rows rows_for(const Encoding& encoding, const Data& data);

/// One of the arrays if they are on a GPU, else null.
const void* device_pointer(const Data& data);

}  // namespace logis::host
