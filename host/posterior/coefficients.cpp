#include "host/posterior/coefficients.hpp"

#include <numbers>

#include "host/base/quantiles.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {

void set_laplace_moments(ModelState& state, const Gaussian& laplace, const RowSpace* row_space, int threads) {
  const Scaling& scaling = state.scaling;
  const Index width = state.prior.size();
  const Matrix explained = row_space != nullptr ? row_space->explained() : Matrix();
  const Matrix root =
      row_space != nullptr ? product(laplace.factor.transpose(), explained, threads) : laplace.factor.transpose();
  const Eigen::RowVectorXd mode =
      row_space != nullptr ? state.prior.location + explained.transpose() * laplace.mean : laplace.mean;
  for (Index j = 0; j < width; ++j) {
    double variance = scaling.in_data_units(root, j).squaredNorm();
    if (row_space != nullptr) {
      const double prior_sd = scaling.sd_in_data_units(state.prior.scale, j);
      variance += std::max(prior_sd * prior_sd - scaling.in_data_units(explained, j).squaredNorm(), 0.0);
    }
    state.laplace_mode.push_back(scaling.in_data_units(mode, j)[0]);
    state.laplace_sd.push_back(std::sqrt(variance));
  }
}

Coefficient summarise_values(const std::string& name, const Sample& sample, const Vector& values, double interval,
                             double neutral) {
  const Estimate found = estimate(sample, values);
  const std::vector<double> at = values_at_weights(span_of(values), span_of(sample.weights),
                                                   std::array{(1 - interval) / 2, 0.5, (1 + interval) / 2});
  const double p_positive = at[0] > neutral ? 1 - (values.array() > neutral).select(0, sample.weights).sum()
                                            : (values.array() > neutral).select(sample.weights, 0).sum();
  return {name, found.mean, found.sd, found.mcse, at[0], at[1], at[2], p_positive};
}

std::vector<Coefficient> summarise_coefficients(const ModelState& state, const std::vector<std::string>& names,
                                                int threads, double interval) {
  std::vector<Coefficient> coefficients(names.size());
  const double reach = upper_normal_quantile((1 - interval) / 2);
  kernels::parallel_for(threads, names.size(), [&](size_t j) {
    if (state.summary.method == "laplace") {
      const double mode = state.laplace_mode[j];
      const double sd = state.laplace_sd[j];
      coefficients[j] = {names[j],
                         mode,
                         sd,
                         0,
                         mode - reach * sd,
                         mode,
                         mode + reach * sd,
                         std::erfc(-mode / sd / std::numbers::sqrt2) / 2};
      return;
    }
    coefficients[j] = summarise_values(names[j], state.sample, state.values_of(to_index(j)), interval);
  });
  return coefficients;
}

}  // namespace logis::host
