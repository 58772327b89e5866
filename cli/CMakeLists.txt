find_package(CLI11 REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Arrow.cmake)

file(GLOB commands CONFIGURE_DEPENDS *.cpp report/*.cpp)
file(GLOB tables CONFIGURE_DEPENDS tables/*.cpp)
list(FILTER commands EXCLUDE REGEX "/main.cpp$")
add_library(logis_commands OBJECT ${commands} ${tables})
target_link_libraries(logis_commands PUBLIC logis_flags logis_arrow CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(logis_commands PROPERTIES UNITY_BUILD ${LOGIS_UNITY} UNITY_BUILD_MODE GROUP)
set_source_files_properties(${commands} PROPERTIES UNITY_GROUP commands)
set_source_files_properties(${tables} PROPERTIES UNITY_GROUP tables)

add_library(logis_main OBJECT main.cpp)
target_link_libraries(logis_main PUBLIC logis_commands)

add_executable(logis_cli)
target_link_libraries(logis_cli PRIVATE logis_main logis_commands logis)
set_target_properties(logis_cli PROPERTIES OUTPUT_NAME logis)
