# What goes into a wheel: the extension, the command, and the library that they share.

# NVIDIA's wheels put cuBLAS in one of these, by CUDA's version.
set(cublas_folders "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cublas/lib;${CUDAToolkit_LIBRARY_DIR}")
set_target_properties(logis PROPERTIES INSTALL_RPATH "${cublas_folders}")
set_property(TARGET logis PROPERTY VERSION)  # a wheel holds no links
set_target_properties(logis_python PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS logis logis_python LIBRARY DESTINATION logis NAMELINK_SKIP)
if(LOGIS_CLI)
  set_target_properties(logis_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../logis")
  install(TARGETS logis_cli RUNTIME DESTINATION logis_command)
endif()
