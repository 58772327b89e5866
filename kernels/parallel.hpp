#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

#include "kernels/portable.hpp"

namespace logis::kernels {

/// Runs `body(task)` for each task. Callers fix their tasks without regard to `threads`, so results repeat.
/// Rethrows the exception of the earliest task that failed.
template <class Body>
void parallel_for(int threads, size_t tasks, const Body& body) {
  if (threads <= 1 || tasks <= 1) {
    for (size_t task = 0; task < tasks; ++task) body(task);
    return;
  }
  std::exception_ptr failure;
  std::atomic<size_t> failed_task = tasks;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (size_t task = 0; task < tasks; ++task) {
    try {
      if (task < failed_task) body(task);
    } catch (...) {
#pragma omp critical(logis_failure)
      if (task < failed_task) {
        failed_task = task;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Runs `body(first, count)` over [0, total) in ranges of `size`.
template <class Body>
void parallel_ranges(int threads, size_t total, size_t size, const Body& body) {
  parallel_for(threads, divide_up(total, size),
               [&](size_t task) { body(task * size, std::min(size, total - task * size)); });
}

}  // namespace logis::kernels
