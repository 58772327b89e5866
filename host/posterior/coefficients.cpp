#include "host/posterior/coefficients.hpp"

#include "host/base/quantiles.hpp"
#include "kernels/parallel.hpp"

namespace logis::host {
namespace {

constexpr std::array kLevels{0.05, 0.5, 0.95};
constexpr double kNormalQuantile = 1.6448536269514722;

}  // namespace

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

Coefficient summarise_values(const std::string& name, const Sample& sample, const Vector& values) {
  const Estimate found = estimate(sample, values);
  const std::vector<double> at = values_at_weights(span_of(values), span_of(sample.weights), kLevels);
  return {name, found.mean, found.sd, found.mcse, at[0], at[1], at[2]};
}

std::vector<Coefficient> summarise_coefficients(const ModelState& state, const std::vector<std::string>& names,
                                                int threads) {
  std::vector<Coefficient> coefficients(names.size());
  kernels::parallel_for(threads, names.size(), [&](size_t j) {
    if (state.summary.method == "laplace") {
      const double mode = state.laplace_mode[j];
      const double sd = state.laplace_sd[j];
      coefficients[j] = {names[j], mode, sd, 0, mode - kNormalQuantile * sd, mode, mode + kNormalQuantile * sd};
      return;
    }
    coefficients[j] = summarise_values(names[j], state.sample, state.values_of(to_index(j)));
  });
  return coefficients;
}

}  // namespace logis::host
