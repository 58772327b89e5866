add_executable(logis_from_cpp speed/from_cpp.cpp)
target_link_libraries(logis_from_cpp PRIVATE logis logis_flags)

if(LOGIS_CLI)
  add_executable(logis_twice speed/twice.cpp)
  target_link_libraries(logis_twice PRIVATE logis_commands logis)
endif()
