#include "kernels/cuda/checks/compare.hpp"

#include <fmt/core.h>

#include "logis/error.hpp"

namespace logis::kernels::cuda {

void disagree(std::string_view what) {
  throw DeviceError(ErrorKind::machine, fmt::format("the GPU and the host disagree on {}", what));
}

void disagree(std::string_view what, double on_gpu, double on_host) {
  disagree(fmt::format("{} ({:.9g} against {:.9g})", what, on_gpu, on_host));
}

}  // namespace logis::kernels::cuda
