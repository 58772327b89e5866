# Defines logis_arrow: an installed Apache Arrow, or else the libraries and headers in the pyarrow wheel.
add_library(logis_arrow INTERFACE)
if(NOT SKBUILD)
  find_package(Parquet 21 QUIET CONFIG)
endif()
if(Parquet_FOUND)
  target_link_libraries(logis_arrow INTERFACE Parquet::parquet_shared Arrow::arrow_shared)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.get_library_dirs()[0], end='')"
                OUTPUT_VARIABLE LOGIS_ARROW_DIR RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "The command needs Apache Arrow. Run 'make deps', install Arrow's C++ libraries or pyarrow, "
                      "or configure with -DLOGIS_CLI=OFF.")
endif()
set(LOGIS_ARROW_DIR ${LOGIS_ARROW_DIR} CACHE INTERNAL "")
file(GLOB libraries ${LOGIS_ARROW_DIR}/libarrow.so.* ${LOGIS_ARROW_DIR}/libparquet.so.*)
foreach(library ${libraries})  # beside the command, where it looks for them
  get_filename_component(name ${library} NAME)
  file(CREATE_LINK ${library} ${PROJECT_BINARY_DIR}/${name} COPY_ON_ERROR)
endforeach()
target_include_directories(logis_arrow SYSTEM INTERFACE ${LOGIS_ARROW_DIR}/include)
target_link_libraries(logis_arrow INTERFACE ${libraries})
