#include "kernels/cuda/row_sums.hpp"

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/reduce.hpp"
#include "kernels/site.hpp"

namespace logis::kernels::cuda {
namespace {

void newton_sites(cudaStream_t stream, const Stripe& stripe, const double* products, Site* sites, double* values) {
  for_each(stream, stripe.count, [=] __device__(size_t r) {
    const Observation row = stripe.observations[r];
    values[r] = scalar::log_likelihood(products[r] + row.offset, row.total_successes(), row.total_failures(),
                                       sites[r].slope, sites[r].curvature);
  });
}

void moment_sites(cudaStream_t stream, const Stripe& stripe, DeviceFrame::Whitened whitened, size_t width,
                  Site* sites) {
  for_each(stream, stripe.count, [=] __device__(size_t r) {
    double variance = 0;
    for (size_t j = 0; j < width; ++j) variance += whitened.rows[r * width + j] * whitened.rows[r * width + j];
    const Observation row = stripe.observations[r];
    sites[r] = row_site(row, whitened.centre_products[r] + row.offset, variance);
  });
}

/// Each row becomes (curvature * x, slope), so that one GEMM with x gives the curvature and the gradient.
void scale_rows(cudaStream_t stream, const Stripe& stripe, size_t width, const Site* sites, double* scaled) {
  for_each(stream, stripe.count * (width + 1), [=] __device__(size_t i) {
    const size_t r = i / (width + 1);
    const size_t j = i - r * (width + 1);
    scaled[i] = j < width ? sites[r].curvature * stripe.x[r * width + j] : sites[r].slope;
  });
}

void to_log_likelihoods(cudaStream_t stream, const Stripe& stripe, size_t points, double* products) {
  for_each(stream, stripe.count * points, [=] __device__(size_t i) {
    const Observation row = stripe.observations[i % stripe.count];
    products[i] = scalar::log_likelihood(products[i] + row.offset, row.total_successes(), row.total_failures());
  });
}

}  // namespace

Quadratic RowSums::quadratic(const Frame& frame) {
  const size_t width = rows_.width();
  frame_.assign(session_, frame);
  auto* sums = session_.zeros<double>(width * (width + 1), sums_);
  auto* values = values_.reserve<double>(rows_.count);
  feed_.for_each_stripe(rows_, [&](const Stripe& stripe) {
    auto* sites = sites_.reserve<Site>(stripe.count);
    auto* scaled = scaled_.reserve<double>(stripe.count * (width + 1));
    const DeviceFrame::Whitened whitened = frame_.whiten(session_, stripe);
    if (frame.factor.empty()) {
      newton_sites(session_.stream(), stripe, whitened.centre_products, sites, values + stripe.first);
    } else {
      moment_sites(session_.stream(), stripe, whitened, width, sites);
    }
    scale_rows(session_.stream(), stripe, width, sites, scaled);
    session_.gemm<double>(width, width + 1, stripe.count, {stripe.x, width}, {scaled, width + 1, true}, sums, true);
  });

  Quadratic total{frame.factor.empty() && rows_.count > 0 ? sum(session_, values, rows_.count) : 0};
  total.curvature.resize(width * (width + 1));
  session_.download(sums, total.curvature.size(), total.curvature.data());
  total.gradient.assign(total.curvature.end() - static_cast<ptrdiff_t>(width), total.curvature.end());
  total.curvature.resize(width * width);
  return total;
}

std::vector<double> RowSums::evaluate(std::span<const double> points) {
  const size_t width = rows_.width();
  std::vector<double> totals(points.size() / width);
  const double* theta = session_.upload(points, sums_);
  feed_.for_each_stripe(rows_, [&](const Stripe& stripe) {
    auto* products = scaled_.reserve<double>(stripe.count * totals.size());
    session_.gemm<double>(stripe.count, totals.size(), width, {stripe.x, width, true}, {theta, width}, products);
    to_log_likelihoods(session_.stream(), stripe, totals.size(), products);
    for (size_t s = 0; s < totals.size(); ++s) totals[s] += sum(session_, products + s * stripe.count, stripe.count);
  });
  return totals;
}

}  // namespace logis::kernels::cuda
