add_executable(logis_one_row one_row.cpp)
target_link_libraries(logis_one_row PRIVATE logis logis_flags)
