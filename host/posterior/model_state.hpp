#pragma once

#include "host/design/encoding.hpp"
#include "host/inference/sample.hpp"
#include "host/model/scaling.hpp"
#include "host/posterior/varying.hpp"
#include "logis/model.hpp"

namespace logis {

namespace host {

/// A reader may pass over a section that it does not know only if the name starts with this.
inline constexpr std::string_view kExtraPrefix = "extra.";

}  // namespace host

struct ModelState {
  host::Encoding encoding;
  host::Scaling scaling;
  host::Prior prior;  ///< On the standardised coefficients, as is the sample.
  host::Sample sample;
  std::shared_ptr<const host::Multilevel> multilevel;  ///< Null unless it learns a scale.
  std::vector<double> laplace_mode;                    ///< In the data's own units, as is the next. Both may be empty.
  std::vector<double> laplace_sd;
  std::uint64_t fingerprint = 0;     ///< Of the outcomes, and of which rows were used.
  double mode_log_likelihood = 0;    ///< Only the training features give it again.
  std::vector<double> column_means;  ///< Of each coefficient's, in the fit. Empty if unknown.
  Summary summary;
  std::map<std::string, std::string> extra_sections;

  /// Coefficient j at every draw, in the data's own units.
  host::Vector values_of(host::Index j) const {
    return sample.mirror(scaling.in_data_units(sample.deviations, j),
                         scaling.in_data_units(sample.centre.transpose(), j)[0]);
  }

  bool has_learnt_prior(host::Index j) const { return multilevel && multilevel->has_learnt_prior[host::to_size(j)]; }

  /// Draws x the summary's hyperparameters.
  host::Matrix reported_hyperparameters() const {
    return multilevel ? host::reported_hyperparameters(encoding, *multilevel, multilevel->hyperparameters)
                      : host::Matrix();
  }

  /// Calls `body(index, values)` with each varying effect at every draw, in the data's own units.
  void for_each_effect(int threads, const std::function<void(size_t, const host::Vector&)>& body) const;
};

}  // namespace logis
