find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_build_library(nanobind-static AS_SYSINCLUDE)
add_library(logis_bindings OBJECT bindings.cpp parts.cpp sampling.cpp)
target_link_libraries(logis_bindings PUBLIC logis_flags nanobind-static)

# Makes a package that can be imported from `folder`. The library is linked in, so the extension stands alone.
function(logis_add_python_package target gpu_backend folder)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE logis_bindings logis_host logis_cpu ${gpu_backend})
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--exclude-libs,ALL)
  nanobind_extension(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${folder}/logis
                                             LINKER_LANGUAGE CXX BUILD_RPATH "${CUDAToolkit_LIBRARY_DIR}")
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/logis/*.py)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME)
    file(MAKE_DIRECTORY ${folder}/logis)
    file(RELATIVE_PATH link ${folder}/logis ${source})
    file(CREATE_LINK ${link} ${folder}/logis/${name} SYMBOLIC)
  endforeach()
endfunction()

logis_add_python_package(logis_python logis_cuda ${CMAKE_CURRENT_BINARY_DIR})
if(SKBUILD)
  # NVIDIA's wheels put cuBLAS in one of these, by CUDA's version.
  set(cublas_folders "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cublas/lib;${CUDAToolkit_LIBRARY_DIR}")
  set_target_properties(logis_python PROPERTIES INSTALL_RPATH "${cublas_folders}")
  install(TARGETS logis_python LIBRARY DESTINATION logis)
endif()
