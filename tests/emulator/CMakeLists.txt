# The same tests, and the same command, with the CUDA backend's source compiled for the host.
find_library(LOGIS_BOOST_CONTEXT boost_context REQUIRED)

set_source_files_properties(${LOGIS_PORTABLE_CUDA_SOURCES} PROPERTIES LANGUAGE CXX)
add_library(logis_emulator OBJECT faults.cpp libraries.cpp runtime.cpp warp.cpp ${LOGIS_PORTABLE_CUDA_SOURCES})
logis_compile_as_one(logis_emulator)
target_include_directories(logis_emulator BEFORE PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(logis_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(logis_emulator PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing)
set_source_files_properties(warp.cpp PROPERTIES COMPILE_OPTIONS "-fassociative-math;-fno-signed-zeros")  # as mma may
target_link_libraries(logis_emulator PUBLIC logis_cpu ${LOGIS_BOOST_CONTEXT})

add_executable(logis_emulated_tests faults_test.cpp limits_test.cpp)
logis_compile_as_one(logis_emulated_tests)
target_compile_options(logis_emulated_tests PRIVATE -O1)
target_link_libraries(logis_emulated_tests PRIVATE logis_test_cases logis_host logis_cpu logis_emulator)
add_test(NAME emulator COMMAND logis_emulated_tests --gtest_brief=1 --gtest_filter=*cuda*:*Cuda*)
set_tests_properties(emulator PROPERTIES COST 200 ENVIRONMENT "LOGIS_REQUIRE_GPU=1;OMP_WAIT_POLICY=passive")

logis_add_library(logis_emulated_library logis_emulator)
set_target_properties(logis_emulated_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
if(LOGIS_PYTHON_MODULE)
  logis_add_python_package(logis_emulated_python logis_emulated_library ${PROJECT_BINARY_DIR}/python-emulated)
endif()
if(LOGIS_CLI)
  add_executable(logis_emulated)
  target_link_libraries(logis_emulated PRIVATE logis_main logis_commands logis_host logis_cpu logis_emulator)
endif()
