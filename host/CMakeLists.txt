# One object library for each folder, from the bottom up. cmake/layers.py keeps their includes to that order.
add_library(logis_host_flags INTERFACE)
target_link_libraries(logis_host_flags INTERFACE logis_cpu Eigen3::Eigen nlohmann_json::nlohmann_json ${LOGIS_UTF8PROC})
target_include_directories(logis_host_flags SYSTEM INTERFACE ${LOGIS_CEREAL_INCLUDE_DIR} ${LOGIS_XXHASH_INCLUDE_DIR}
                                                             ${LOGIS_UTF8PROC_INCLUDE_DIR})
# Eigen's own threads would make sums depend on their number.
target_compile_definitions(logis_host_flags INTERFACE EIGEN_DONT_PARALLELIZE LOGIS_VERSION="${PROJECT_VERSION}")

add_library(logis_host INTERFACE)
target_link_libraries(logis_host INTERFACE logis_host_flags)
foreach(folder base table design rows model inference multilevel posterior api)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(logis_host_${folder} OBJECT ${sources})
  target_link_libraries(logis_host_${folder} PRIVATE logis_host_flags)
  logis_compile_as_one(logis_host_${folder})
  target_sources(logis_host INTERFACE $<TARGET_OBJECTS:logis_host_${folder}>)
endforeach()

# Makes the shared library with this GPU backend.
function(logis_add_library target gpu_backend)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE logis_host logis_cpu ${gpu_backend})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} INTERFACE cxx_std_20)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME logis VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINKER_LANGUAGE CXX)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endfunction()

logis_add_library(logis logis_cuda)
add_library(logis::logis ALIAS logis)
