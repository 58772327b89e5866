#include "kernels/cuda/libraries.hpp"

#include <dlfcn.h>

namespace logis::kernels::cuda {
namespace {

Libraries open_libraries() {
  Libraries found;
  const std::string blas_name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return {"no NVIDIA driver is installed"};
  void* blas = dlopen(blas_name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (blas == nullptr) blas = dlopen(("/usr/local/cuda/lib64/" + blas_name).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (blas == nullptr) return {blas_name + " cannot be loaded; install cuBLAS, or add its folder to LD_LIBRARY_PATH"};

  const auto bind = [&]<class Function>(Function*& function, void* library, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) found.problem = std::string("the installed CUDA libraries lack ") + name;
  };
  bind(found.get_context, driver, "cuCtxGetCurrent");
  bind(found.set_context, driver, "cuCtxSetCurrent");
  bind(found.pointer_attribute, driver, "cuPointerGetAttribute");
  bind(found.create, blas, "cublasCreate_v2");
  bind(found.destroy, blas, "cublasDestroy_v2");
  bind(found.set_stream, blas, "cublasSetStream_v2");
  bind(found.set_math_mode, blas, "cublasSetMathMode");
  bind(found.gemm, blas, "cublasGemmEx");
  bind(found.batched_gemm, blas, "cublasGemmStridedBatchedEx");
  bind(found.property, blas, "cublasGetProperty");
  return found;
}

}  // namespace

const Libraries& libraries() {
  static const Libraries kOpened = open_libraries();
  return kOpened;
}

}  // namespace logis::kernels::cuda
