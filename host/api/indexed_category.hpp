// A category of many levels is fitted as a grouping whose scale is fixed, so that its levels are an index and not dummy
// columns. The posterior is then put back in the model's own terms.
#pragma once

#include "host/posterior/model_state.hpp"

namespace logis::host {

class IndexedCategory {
 public:
  /// Nothing unless the model has such a category, in no product, and the options allow it.
  static std::optional<IndexedCategory> find(const Encoding& encoding, const FitOptions& options);

  Encoding stand_in() const;
  FitOptions options_for_stand_in() const;
  ModelState restore(const ModelState& fitted_stand_in) const;

 private:
  IndexedCategory(const Encoding& encoding, const FitOptions& options, size_t term)
      : encoding_(encoding), options_(options), term_(term) {}

  size_t variable() const { return encoding_.bases[encoding_.terms[term_][0].basis].inputs[0].variable; }

  const Encoding& encoding_;
  const FitOptions& options_;
  size_t term_;
};

}  // namespace logis::host
