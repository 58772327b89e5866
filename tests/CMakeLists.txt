find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/emulator/")
if(NOT LOGIS_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "device_memory_test")
endif()
add_library(logis_test_cases OBJECT ${sources})
target_link_libraries(logis_test_cases PUBLIC logis_host_flags GTest::gmock GTest::gtest)
target_compile_options(logis_test_cases PRIVATE -O1)  # they compile in half the time
logis_compile_as_one(logis_test_cases)

add_executable(logis_tests)
target_link_libraries(logis_tests PRIVATE logis_test_cases logis_host logis_cpu logis_cuda)
set_target_properties(logis_tests PROPERTIES LINKER_LANGUAGE CXX)
foreach(folder kernels base table design rows model inference multilevel posterior api)
  add_test(NAME ${folder} COMMAND logis_tests --gtest_brief=1 ${folder})
endforeach()

if(LOGIS_HAS_CUDA)
  target_include_directories(logis_test_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(logis_tests PROPERTIES BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  add_subdirectory(emulator)
endif()

add_subdirectory(fuzz)

if(LOGIS_CLI AND LOGIS_PYTHON_MODULE)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  foreach(folder cli python docs packaging)
    add_test(NAME ${folder} COMMAND ${Python_EXECUTABLE} -m pytest -q tests/${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${folder} PROPERTIES COST 100  # the longest start first
                         ENVIRONMENT "LOGIS_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endforeach()
endif()

# Tests run side by side, where OpenMP's idle threads would spin on each other's cores.
get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
