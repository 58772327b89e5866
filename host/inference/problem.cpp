#include "host/inference/problem.hpp"

namespace logis::host {

Problem::Problem(RowSource& rows, Prior prior, Vector column_bounds, const FitOptions& options, int device, int threads)
    : options(options),
      threads(threads),
      row_count(rows.count()),
      prior(std::move(prior)),
      column_bounds(std::move(column_bounds)),
      rows_(&rows),
      device_(device) {
  start_backend();
}

Problem::Problem(Index size, const FitOptions& options, int threads)
    : options(options), threads(threads), row_count(0), prior(Prior::unit(size)), device_(kCpu) {
  start_backend();
}

void Problem::start_backend() {
  Compute compute = options.compute;
  compute.threads = threads;
  likelihood_.reset();
  backend_ = make_backend(compute, device_);
  if (rows_ != nullptr) likelihood_ = rows_->likelihood(*backend_, 1);
}

void Problem::expect(double pairs, double calls) {
  const auto width = static_cast<double>(size());
  const auto rows = static_cast<double>(row_count);
  const Work work{pairs, width, sizeof(double) * width * rows, calls, rows * width * width};
  threads = std::max(threads, trim_threads(options.compute, work).threads);
  if (device_ != kCpu || !rows_->is_at_hand()) return;
  device_ = choose_device(options.compute, work);
  start_backend();
}

kernels::Draws Problem::normals(const kernels::RandomKey& key, size_t count) const {
  kernels::Draws values = draws().make<float>(count, to_size(size()));
  draws().normals(key, values);
  return values;
}

void Problem::report(std::string_view stage, double done, double next) {
  host::report(options.compute, stage, done);
  on_progress_ = [=, this](double share) { host::report(options.compute, stage, done + share * (next - done)); };
  if (likelihood_) likelihood_->on_progress = on_progress_;
}

}  // namespace logis::host
