// Replaces kernels/cuda/libraries.cpp: the driver's contexts, and cuBLAS.
#include "kernels/cuda/libraries.hpp"

#include <cuda_fp16.h>
#include <array>

#include "kernels/cpu/multiply.hpp"
#include "tests/emulator/emulator.hpp"

struct cublasContext {  // NOLINT(readability-identifier-naming): cuBLAS's own name
  cudaStream_t stream = nullptr;
};

struct CUctx_st {};  // NOLINT(readability-identifier-naming): the driver's own name

namespace logis::kernels::cuda {
namespace {

std::array<CUctx_st, 2> contexts;

size_t cell_bytes(cudaDataType type) { return type == CUDA_R_16F ? 2 : type == CUDA_R_32F ? 4 : 8; }

struct Operand {
  const void* values;
  cudaDataType type;
  size_t rows, columns, stride;  // as stored

  size_t extent() const { return (columns - 1) * stride + rows; }

  template <class Real>
  const Real* widened(std::vector<Real>& copy) const {
    if (type != CUDA_R_16F) return static_cast<const Real*>(values);
    for (const __half cell : std::span(static_cast<const __half*>(values), extent()))
      copy.push_back(__half2float(cell));
    return copy.data();
  }
};

template <class Real>
void multiply(const Operand& a, bool a_transposed, const Operand& b, bool b_transposed, const Operand& c,
              bool accumulate) {
  std::vector<Real> a_copy;
  std::vector<Real> b_copy;
  const auto transpose_of = [](const Real* values, const Operand& m, bool transposed) {
    return transposed ? cpu::StridedMatrix<Real>{values, m.rows, m.columns, 1, m.stride}
                      : cpu::StridedMatrix<Real>{values, m.columns, m.rows, m.stride, 1};
  };
  std::vector<Real> product(c.rows * c.columns);
  cpu::multiply(transpose_of(b.widened(b_copy), b, b_transposed), transpose_of(a.widened(a_copy), a, a_transposed),
                product.data(), 1);
  void* out = const_cast<void*>(c.values);
  for (size_t i = 0; i < product.size(); ++i) {
    if (c.type == CUDA_R_16F) {
      static_cast<__half*>(out)[i] = __float2half(static_cast<float>(product[i]));
    } else {
      static_cast<Real*>(out)[i] = product[i] + (accumulate ? static_cast<Real*>(out)[i] : 0);
    }
  }
}

cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m, int n,
                    int k, const void* /*alpha*/, const void* a_values, cudaDataType a_type, int a_stride,
                    const void* b_values, cudaDataType b_type, int b_stride, const void* beta, void* c_values,
                    cudaDataType c_type, int c_stride, cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const auto stored = [](const void* values, cudaDataType type, int rows, int columns, int stride, bool transposed) {
    const Operand operand{values, type, static_cast<size_t>(transposed ? columns : rows),
                          static_cast<size_t>(transposed ? rows : columns), static_cast<size_t>(stride)};
    if (rows < 1 || columns < 1 || operand.stride < operand.rows) emulator::fail("a GEMM's sizes are invalid");
    emulator::require_allocated(values, operand.extent() * cell_bytes(type));
    return operand;
  };
  const Operand a = stored(a_values, a_type, m, k, a_stride, a_operation == CUBLAS_OP_T);
  const Operand b = stored(b_values, b_type, k, n, b_stride, b_operation == CUBLAS_OP_T);
  const Operand c = stored(c_values, c_type, m, n, c_stride, false);
  const bool in_double = compute == CUBLAS_COMPUTE_64F;
  if (a_type != b_type || in_double != (a_type == CUDA_R_64F) ||
      (c_type != a_type && (a_type != CUDA_R_16F || c_type != CUDA_R_32F)) || c_stride != m) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const bool accumulate = (in_double ? *static_cast<const double*>(beta) : *static_cast<const float*>(beta)) != 0;
  emulator::enqueue_work(handle->stream, "gemm", [=] {
    (in_double ? multiply<double> : multiply<float>)(a, a_operation == CUBLAS_OP_T, b, b_operation == CUBLAS_OP_T, c,
                                                     accumulate);
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t batched_gemm(cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m,
                            int n, int k, const void* alpha, const void* a, cudaDataType a_type, int a_stride,
                            long long a_step, const void* b, cudaDataType b_type, int b_stride, long long b_step,
                            const void* beta, void* c, cudaDataType c_type, int c_stride, long long c_step, int batches,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  for (int batch = 0; batch < batches && status == CUBLAS_STATUS_SUCCESS; ++batch) {
    const auto own = [&](const void* values, cudaDataType type, long long step) {
      return static_cast<char*>(const_cast<void*>(values)) + batch * step * static_cast<long long>(cell_bytes(type));
    };
    status = gemm(handle, a_operation, b_operation, m, n, k, alpha, own(a, a_type, a_step), a_type, a_stride,
                  own(b, b_type, b_step), b_type, b_stride, beta, own(c, c_type, c_step), c_type, c_stride, compute,
                  algorithm);
  }
  return status;
}

}  // namespace

const Libraries& libraries() {
  static const Libraries kEmulated{
      "",
      [](CUcontext* context) {
        return *context = &contexts.at(static_cast<size_t>(emulator::current_device())), CUDA_SUCCESS;
      },
      [](CUcontext context) { return cudaSetDevice(static_cast<int>(context - contexts.data())), CUDA_SUCCESS; },
      [](void* out, CUpointer_attribute attribute, CUdeviceptr address) {
        const int owner =
            emulator::owner_of(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
        *static_cast<int*>(out) = attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? CU_MEMORYTYPE_DEVICE : owner;
        return owner >= 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
      },
      [](cublasHandle_t* handle) { return *handle = new cublasContext, CUBLAS_STATUS_SUCCESS; },
      [](cublasHandle_t handle) { return delete handle, CUBLAS_STATUS_SUCCESS; },
      [](cublasHandle_t handle, cudaStream_t stream) { return handle->stream = stream, CUBLAS_STATUS_SUCCESS; },
      [](cublasHandle_t, cublasMath_t) { return CUBLAS_STATUS_SUCCESS; },
      gemm,
      batched_gemm,
      [](libraryPropertyType, int* number) { return *number = 0, CUBLAS_STATUS_SUCCESS; }};
  return kEmulated;
}

}  // namespace logis::kernels::cuda
