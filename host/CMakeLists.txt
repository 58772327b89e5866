add_library(logis_host OBJECT
  algebra.cpp c_api.cpp device_check.cpp distributions.cpp fit.cpp machine.cpp memory.cpp messages.cpp named_options.cpp options.cpp
  output_file.cpp quantiles.cpp row_source.cpp sampling.cpp
  inference/aimed.cpp inference/expectation.cpp inference/hamiltonian.cpp inference/identification.cpp
  inference/importance.cpp inference/ladder.cpp inference/laplace.cpp inference/problem.cpp inference/refinement.cpp
  inference/row_space.cpp inference/sample.cpp inference/smc.cpp inference/stretch.cpp inference/student_t.cpp
  inference/target.cpp inference/weights.cpp
  model/cells.cpp model/census.cpp model/checks.cpp model/design.cpp model/encoding.cpp model/feature_maps.cpp
  model/formula.cpp model/learning.cpp model/levels.cpp model/outcome.cpp model/prior.cpp model/profile.cpp
  model/roles.cpp model/scaling.cpp model/table.cpp model/terms.cpp model/views.cpp
  parts/part.cpp parts/protocol.cpp parts/remote_rows.cpp
  posterior/coefficients.cpp posterior/compare.cpp posterior/draw_set.cpp posterior/json.cpp posterior/loo.cpp
  posterior/marginal.cpp posterior/metrics.cpp posterior/model.cpp posterior/model_file.cpp posterior/predictor.cpp
  posterior/tail.cpp posterior/text.cpp)
target_link_libraries(logis_host PUBLIC logis_cpu Eigen3::Eigen nlohmann_json::nlohmann_json ${LOGIS_UTF8PROC})
target_include_directories(logis_host SYSTEM PUBLIC ${LOGIS_CEREAL_INCLUDE_DIR} ${LOGIS_XXHASH_INCLUDE_DIR} ${LOGIS_UTF8PROC_INCLUDE_DIR})
# Eigen's own threads would make sums depend on their number.
target_compile_definitions(logis_host PUBLIC EIGEN_DONT_PARALLELIZE PRIVATE LOGIS_VERSION="${PROJECT_VERSION}")

# Makes the shared library with this GPU backend.
function(logis_add_library target gpu_backend)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE logis_host logis_cpu ${gpu_backend})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} INTERFACE cxx_std_20)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME logis VERSION ${PROJECT_VERSION} SOVERSION 0.1 LINKER_LANGUAGE CXX)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endfunction()

logis_add_library(logis logis_cuda)
add_library(logis::logis ALIAS logis)
