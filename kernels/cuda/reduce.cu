#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/system_error.h>

#include "kernels/cuda/reduce.hpp"

namespace logis::kernels::cuda {
namespace {

/// Thrust would otherwise allocate and free device memory in every call.
struct ScratchAllocator {
  using value_type = char;
  DeviceBytes* scratch;

  char* allocate(std::ptrdiff_t bytes) const { return scratch->reserve<char>(static_cast<size_t>(bytes)); }
  void deallocate(char* /*pointer*/, size_t /*bytes*/) const {}
};

}  // namespace

double sum(Session& session, const double* values, size_t count) {
  ScratchAllocator allocator{&session.partials};
  try {
    return thrust::reduce(thrust::cuda::par(allocator).on(session.stream()), values, values + count, 0.0);
  } catch (const thrust::system_error& error) {
    check(static_cast<cudaError_t>(error.code().value()), "summing");
    throw;
  }
}

}  // namespace logis::kernels::cuda
