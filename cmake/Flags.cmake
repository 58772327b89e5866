# What every target of the project is built with.
add_library(logis_flags INTERFACE)
target_include_directories(logis_flags INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(logis_flags INTERFACE fmt::fmt Threads::Threads)

# Neither maths flag changes a result: they let loops with sqrt and comparisons vectorise.
set(cxx_flags -Wall -Wextra -Wno-missing-field-initializers -fno-math-errno -fno-trapping-math)
set(cuda_flags --extended-lambda --expt-relaxed-constexpr -Xcompiler=-fopenmp)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these falsely, inside the standard library and its own intrinsics, and where files share a unit.
  list(APPEND cxx_flags -Wno-maybe-uninitialized -Wno-restrict -Wno-psabi -Wno-subobject-linkage)
endif()
if(LOGIS_WARNINGS_AS_ERRORS)
  list(APPEND cxx_flags -Werror)
  list(APPEND cuda_flags --Werror=all-warnings)
endif()
target_link_options(logis_flags INTERFACE LINKER:--as-needed)  # every library that is loaded costs time at the start
if(LOGIS_SANITIZE)
  list(APPEND cxx_flags -fsanitize=${LOGIS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(logis_flags INTERFACE -fsanitize=${LOGIS_SANITIZE})
endif()
target_compile_options(logis_flags INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
                                             "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

# Most of a file's compile time goes on Eigen's, Arrow's and the standard headers, so a folder's files share one unit.
function(logis_compile_as_one)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${LOGIS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()
