// Stands in for the CUDA backend in a build without the toolkit.
#include "kernels/cuda/backend.hpp"
#include "logis/error.hpp"

namespace logis::kernels::cuda {

const Inventory& inventory() {
  static const Inventory kNone{{}, "this build has no CUDA support; install the CUDA toolkit and build again"};
  return kNone;
}

bool has_started() { return false; }

size_t free_bytes(int /*device*/) { return 0; }

std::string versions() { return {}; }

void release_memory() {}

int device_of(const void* /*pointer*/) { return -1; }

std::unique_ptr<Backend> make_backend(const Settings& /*settings*/) {
  throw Error(ErrorKind::machine, inventory().problem);
}

std::shared_ptr<double> make_array(int /*device*/, size_t /*count*/, const double* /*initial*/) {
  throw Error(ErrorKind::machine, inventory().problem);
}

}  // namespace logis::kernels::cuda
