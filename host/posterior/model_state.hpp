#pragma once

#include "host/inference/sample.hpp"
#include "host/model/encoding.hpp"
#include "host/model/scaling.hpp"
#include "logis/model.hpp"

namespace logis {

struct ModelState {
  host::Encoding encoding;
  host::Scaling scaling;
  host::IndependentPrior prior;  ///< On the standardised coefficients, as is the sample.
  host::Sample sample;
  std::vector<double> laplace_mode;  ///< In the data's own units, as is the next.
  std::vector<double> laplace_sd;
  std::uint64_t fingerprint = 0;  ///< Of the outcomes, and of which rows were used.
  Summary summary;
};

}  // namespace logis
