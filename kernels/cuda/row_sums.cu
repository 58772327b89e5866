#include "kernels/cuda/row_sums.hpp"

#include <string_view>

#include "kernels/cuda/block_sums.cuh"
#include "kernels/cuda/checks/sums.hpp"
#include "kernels/cuda/probe.cuh"
#include "kernels/site.hpp"

namespace logis::kernels::cuda {
namespace {

/// The block to be checked follows from the call's arguments, so that equal calls give equal bits.
SampledBlock block_for(const Feed& feed, const Rows& rows, std::span<const double> arguments) {
  const std::string_view bytes(reinterpret_cast<const char*>(arguments.data()), arguments.size_bytes());
  return {rows.count, feed.block_rows(), std::hash<std::string_view>{}(bytes)};
}

/// Writes a row's site, and the row as (curvature * x, slope), so that one product with x gives both sums.
__device__ void write_site(const Stripe& stripe, size_t r, const Site& site, Cells<double> sites,
                           Cells<double> scaled) {
  sites(r, SiteColumn::slope) = site.slope;
  sites(r, SiteColumn::curvature) = site.curvature;
  const double* __restrict__ from = &stripe.x(r);
  double* __restrict__ to = &scaled(r);
#pragma unroll 8
  for (size_t j = 0; j < stripe.x.columns; ++j) to[j * scaled.stride] = site.curvature * from[j * stripe.x.stride];
  scaled(r, stripe.x.columns) = site.slope;
}

void newton_sites(cudaStream_t stream, const Stripe& stripe, const double* point, Cells<double> sites,
                  Cells<double> scaled) {
  for_each(stream, stripe.x.rows, [=] __device__(size_t r) {
    const Observation row = stripe.observations[r];
    double logit = 0;
#pragma unroll 8
    for (size_t j = 0; j < stripe.x.columns; ++j) logit += stripe.x(r, j) * point[j];
    logit += row.offset;
    Site site;
    sites(r, SiteColumn::value) =
        scalar::log_likelihood(logit, row.total_successes(), row.total_failures(), site.slope, site.curvature);
    sites(r, SiteColumn::logit) = logit;
    sites(r, SiteColumn::variance) = 0;
    write_site(stripe, r, site, sites, scaled);
  });
}

void moment_sites(cudaStream_t stream, const Stripe& stripe, const WhitenedRows& whitened, Cells<double> sites,
                  Cells<double> scaled) {
  for_each(stream, stripe.x.rows, [=] __device__(size_t r) {
    const Observation row = stripe.observations[r];
    const double logit = whitened.centre_products[r] + row.offset;
    const double variance = whitened.squared_length(r);
    sites(r, SiteColumn::value) = 0;
    sites(r, SiteColumn::logit) = logit;
    sites(r, SiteColumn::variance) = variance;
    write_site(stripe, r, row_site(row, logit, variance), sites, scaled);
  });
}

void to_log_likelihoods(cudaStream_t stream, const Stripe& stripe, Cells<double> products) {
  for_each(stream, products.rows, products.columns, [=] __device__(size_t r, size_t point) {
    const Observation row = stripe.observations[r];
    products(r, point) =
        scalar::log_likelihood(products(r, point) + row.offset, row.total_successes(), row.total_failures());
  });
}

/// Adds up each column of a stripe's terms.
void add_columns(const Session& session, Cells<const double> terms, size_t first_row, size_t block_rows,
                 const SampledBlock& sampled, Cells<double> sums) {
  const Array<double> memory = session.make<double>(terms.columns, terms.rows / block_rows);
  const Cells<double> partials = memory;
  for_each_warp(session.stream(), partials.size(), [=] __device__(size_t i, unsigned lane) {
    const double* block = &terms(i / terms.columns * block_rows, i % terms.columns);
    double sum = 0;
    for (size_t r = lane; r < block_rows; r += kWarpThreads) sum += block[r];
    sum = warp_sum(sum);
    if (lane == 0) partials.values[i] = sum;
  });
  add_blocks(session, partials.values, first_row / block_rows, partials.columns, sampled, sums);
}

/// From the sampled block's sums followed by the others'.
std::vector<double> whole_sums(const std::vector<double>& both) {
  std::vector<double> sums(both.size() / 2);
  for (size_t i = 0; i < sums.size(); ++i) sums[i] = both[i] + both[sums.size() + i];
  return sums;
}

}  // namespace

Quadratic sum_quadratics(Session& session, Feed& feed, const Rows& rows, const Frame& frame) {
  const size_t width = rows.width();
  if (rows.count == 0) return {0, std::vector<double>(width), std::vector<double>(width * width)};
  const size_t block_rows = feed.block_rows();
  const SampledBlock sampled = block_for(feed, rows, frame.centre);
  const DeviceFrame device_frame(session, frame);
  const Array<double> sums = session.zeros<double>(width, 2 * (width + 1));
  const Array<double> values = session.zeros<double>(1, 2);
  Fetched<double> sampled_sites;
  feed.for_each_stripe([&](const Stripe& stripe) {
    const Array<double> sites = session.make<double>(stripe.x.rows, SiteColumn::count);
    const Array<double> scaled = session.make<double>(stripe.x.rows, width + 1);
    if (frame.factor.empty()) {
      newton_sites(session.stream(), stripe, device_frame.centre(), sites, scaled);
      add_columns(session, sites.column(SiteColumn::value), stripe.first, block_rows, sampled, values);
    } else {
      device_frame.whiten(session, stripe, [&](const WhitenedRows& whitened) {
        moment_sites(session.stream(), stripe, whitened, sites, scaled);
      });
    }
    const Array<double> partials = session.make<double>(width * (width + 1), stripe.x.rows / block_rows);
    session.gemm<double>(width, width + 1, block_rows, {stripe.x.values, stripe.x.stride, true, block_rows},
                         {scaled.values, scaled.stride, false, block_rows}, partials.values, partials.columns);
    add_blocks(session, partials.values, stripe.first / block_rows, partials.columns, sampled, sums);
    if (stripe.holds(sampled.rows.first))
      sampled_sites = probe(session, {sites.slice(sampled.rows.first - stripe.first, sampled.rows.count)});
  });

  const Fetched<double> found = session.fetch(sums);
  const Fetched<double> found_values = session.fetch(values);
  session.then([&, own = fetch_rows(session, rows.slice(sampled.rows.first, sampled.rows.count))] {
    const FetchedRows block = own();
    const Cells<const double> sites{sampled_sites->data(), sampled.rows.count, SiteColumn::count};
    check_sites(block, frame, sites, session.random_word());
    check_quadratic(block, sites, {found->data(), width, width + 1}, found_values->front(), session.random_word());
  });
  session.wait();

  Quadratic total{whole_sums(*found_values)[0], {}, whole_sums(*found)};
  total.gradient.assign(total.curvature.end() - static_cast<ptrdiff_t>(width), total.curvature.end());
  total.curvature.resize(width * width);
  return total;
}

std::vector<double> sum_log_likelihoods(Session& session, Feed& feed, const Rows& rows,
                                        std::span<const double> points) {
  const size_t width = rows.width();
  const size_t count = points.size() / width;
  if (rows.count == 0) return std::vector<double>(count);
  const SampledBlock sampled = block_for(feed, rows, points);
  const Array<double> device_points = session.upload(points);
  const Array<double> sums = session.zeros<double>(count, 2);
  feed.for_each_stripe([&](const Stripe& stripe) {
    const Array<double> products = session.make<double>(stripe.x.rows, count);
    session.gemm<double>(products.rows, count, width, {stripe.x.values, stripe.x.stride}, {device_points.values, width},
                         products.values);
    to_log_likelihoods(session.stream(), stripe, products);
    add_columns(session, products, stripe.first, feed.block_rows(), sampled, sums);
  });
  const Fetched<double> found = session.fetch(sums);
  session.then([&, own = fetch_rows(session, rows.slice(sampled.rows.first, sampled.rows.count))] {
    const size_t point = session.pick(count).first;
    check_log_likelihood(own(), points.subspan(point * width, width), (*found)[point]);
  });
  session.wait();
  return whole_sums(*found);
}

}  // namespace logis::kernels::cuda
