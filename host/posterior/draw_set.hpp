// A sample as a backend scores with it: whitened, where that lets it multiply in 16 bits.
#pragma once

#include "host/posterior/model_state.hpp"
#include "kernels/backend.hpp"
#include "logis/options.hpp"

namespace logis::host {

class PreparedDraws {
 public:
  /// It may borrow from the model, and a scorer then borrows its varying effects.
  PreparedDraws(const ModelState& state, const Compute& compute);
  PreparedDraws(const PreparedDraws&) = delete;
  PreparedDraws& operator=(const PreparedDraws&) = delete;

  const kernels::DrawSet& set() const { return set_; }

 private:
  Batch whitened_;
  kernels::DrawSet set_;
};

}  // namespace logis::host
