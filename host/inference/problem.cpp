#include "host/inference/problem.hpp"

#include "logis/devices.hpp"

namespace logis::host {

Problem::Problem(kernels::Rows rows, IndependentPrior prior, Vector reach, const FitOptions& options, int device)
    : options(options),
      threads(thread_count(options.compute.threads)),
      row_count(rows.count),
      prior(std::move(prior)),
      reach(std::move(reach)),
      rows_(std::move(rows)),
      device_(device),
      backend_(make_backend(options.compute, device)),
      likelihood_(backend_->likelihood(rows_)) {}

std::unique_ptr<kernels::Likelihood> Problem::thinned(size_t step) const {
  return backend_->likelihood(rows_.slice(0, kernels::divide_up(row_count, step), step));
}

void Problem::expect(double pairs, double calls) {
  if (device_ != kCpu) return;
  const auto width = static_cast<double>(size());
  device_ = choose_device(options.compute, {pairs, width, 8 * width * static_cast<double>(row_count), calls});
  if (device_ == kCpu) return;
  likelihood_.reset();
  backend_ = make_backend(options.compute, device_);
  likelihood_ = backend_->likelihood(rows_);
}

Batch Problem::normals(std::uint32_t stream, size_t first, Index count) const {
  Batch values(count, size());
  backend_->normals({options.seed, stream, first}, to_size(count), to_size(size()), values.data());
  return values;
}

void Problem::report(std::string_view stage, double done, double next) {
  host::report(options.compute, stage, done);
  likelihood_->on_progress = [=, this](double share) {
    host::report(options.compute, stage, done + share * (next - done));
  };
}

}  // namespace logis::host
