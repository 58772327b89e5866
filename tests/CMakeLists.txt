find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
if(NOT LOGIS_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "device_memory_test")
endif()
add_library(logis_test_cases OBJECT ${sources})
target_link_libraries(logis_test_cases PUBLIC logis_host logis_cpu GTest::gmock GTest::gtest_main)
target_compile_options(logis_test_cases PRIVATE -O1)  # they compile in half the time

add_executable(logis_tests)
target_link_libraries(logis_tests PRIVATE logis_test_cases logis_host logis_cpu logis_cuda)
set_target_properties(logis_tests PROPERTIES LINKER_LANGUAGE CXX)
add_test(NAME library COMMAND logis_tests --gtest_brief=1)

if(LOGIS_HAS_CUDA)
  target_include_directories(logis_test_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(logis_tests PROPERTIES BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  add_subdirectory(emulator)
endif()
