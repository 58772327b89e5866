add_library(logis_cpu OBJECT grouped_rows.cpp rows.cpp cpu/backend.cpp cpu/draws.cpp cpu/grouped_likelihood.cpp
                             cpu/likelihood.cpp cpu/multiply.cpp cpu/quadratic_totals.cpp cpu/row_sums.cpp
                             cpu/scorer.cpp cpu/simd.cpp cpu/sparse_likelihood.cpp cpu/sparse_rows.cpp
                             cpu/thinning.cpp)
logis_compile_as_one(logis_cpu)
set_source_files_properties(cpu/simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Highway includes it again
target_link_libraries(logis_cpu PUBLIC logis_flags hwy::hwy OpenMP::OpenMP_CXX)
target_include_directories(logis_cpu SYSTEM PUBLIC ${LOGIS_RANDOM123_INCLUDE_DIR})

# Keep AVX2, AVX-512 with and without VNNI, NEON, and the fallback. The register tiles need a fixed vector length.
set(unused_targets HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)
target_compile_definitions(logis_cpu PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:HWY_WANT_AVX3_DL;HWY_DISABLED_TARGETS=(${unused_targets})>")

# The host repeats a GPU's steps to the bit, so neither may fuse a multiplication with an addition.
set_source_files_properties(cpu/draws.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(cuda/steps.cu PROPERTIES COMPILE_OPTIONS --fmad=false)

# The tests compile these again, for an emulated GPU.
set(portable backend.cpp context.cpp draws.cu feed.cu grouped_likelihood.cu inventory.cpp likelihood.cu memory.cpp
             row_sums.cu scorer.cu session.cu steps.cu column_statistics.cu upload.cpp checks/compare.cpp
             checks/draws.cpp checks/levels.cpp checks/scores.cpp checks/sums.cpp)
list(TRANSFORM portable PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/cuda/)
set(LOGIS_PORTABLE_CUDA_SOURCES ${portable} PARENT_SCOPE)
set(kernel_sources ${portable})
list(FILTER kernel_sources INCLUDE REGEX "\\.cu$")

if(LOGIS_HAS_CUDA)
  add_library(logis_cuda OBJECT ${portable} cuda/libraries.cpp)
  logis_compile_as_one(logis_cuda)
  set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(logis_cuda PUBLIC logis_cpu CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  add_library(logis_cuda OBJECT cuda/absent.cpp)
  target_link_libraries(logis_cuda PUBLIC logis_cpu)
endif()
