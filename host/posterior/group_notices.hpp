#pragma once

#include "host/multilevel/arrangement.hpp"
#include "logis/notice.hpp"

namespace logis::host {

/// For the varying terms that these rows cannot tell from something else, so that the prior decides them.
void add_grouping_notices(const kernels::FetchedRows& design, const Encoding& encoding, std::vector<Notice>& notices);

}  // namespace logis::host
