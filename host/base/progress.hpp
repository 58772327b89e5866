#pragma once

#include <algorithm>
#include <chrono>

#include "logis/error.hpp"
#include "logis/options.hpp"

namespace logis::host {

/// Throws ErrorKind::cancelled if the caller says so.
inline void report(const Compute& compute, std::string_view stage, double done) {
  if (compute.progress && !compute.progress({stage, std::clamp(done, 0.0, 1.0)}))
    throw Error(ErrorKind::cancelled, "cancelled");
}

/// For a loop of unknown length: a share that is a half at the usual number of steps.
inline double share_done(int steps, double usual_steps) { return steps / (steps + usual_steps); }

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// The seconds so far; it then starts again.
  double lap() {
    const double elapsed = seconds();
    start_ = Clock::now();
    return elapsed;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace logis::host
