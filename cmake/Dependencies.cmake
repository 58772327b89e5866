find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy 1.0 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_path(LOGIS_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(LOGIS_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Where 'make deps' puts pyarrow and the Python tools.
if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.deps/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.deps/bin/python)
endif()
