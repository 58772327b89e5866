#include "host/base/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "host/base/messages.hpp"
#include "logis/devices.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

double machine_memory() {
  static const double kBytes = [] {
    const double physical = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    double container = 0;
    double bytes = std::ifstream("/sys/fs/cgroup/memory.max") >> container ? std::min(physical, container) : physical;
    if (const std::optional<double> space = host::spare_address_space())
      bytes = std::clamp(*space - host::kWorkingSpace * thread_count(0), 0.0, bytes);
    return bytes;
  }();
  return kBytes;
}

std::string size_text(double bytes) {
  constexpr double kMiB = 1024.0 * 1024.0;
  return bytes < 1024 * kMiB ? fmt::format("{:.3g} MiB", bytes / kMiB) : fmt::format("{:.1f} GiB", bytes / kMiB / 1024);
}

}  // namespace

void require_memory(double bytes, std::string_view what, const Compute& compute) {
  const double limit = host::memory_limit(compute);
  if (bytes <= limit) return;
  throw Error(ErrorKind::out_of_memory,
              fmt::format("{} needs about {} of memory, and {} {}", what, size_text(bytes),
                          limit < machine_memory()      ? host::option("memory") + " allows"
                          : host::spare_address_space() ? "the limit on address space (ulimit -v) leaves"
                                                        : "this machine has",
                          size_text(limit)));
}

std::optional<double> host::spare_address_space() {
  static const std::optional<double> kSpare = []() -> std::optional<double> {
    rlimit space{};
    if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur == RLIM_INFINITY) return {};
    double pages_in_use = 0;
    std::ifstream("/proc/self/statm") >> pages_in_use;
    return static_cast<double>(space.rlim_cur) - pages_in_use * static_cast<double>(sysconf(_SC_PAGESIZE));
  }();
  return kSpare;
}

void host::prefer_huge_pages(void* start, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20U;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

double host::memory_limit(const Compute& compute) {
  return compute.memory_bytes == 0 ? machine_memory()
                                   : std::min(machine_memory(), static_cast<double>(compute.memory_bytes));
}

}  // namespace logis
