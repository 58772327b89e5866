find_package(CLI11 REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Arrow.cmake)

add_library(logis_commands OBJECT
  arguments.cpp bench.cpp compare.cpp devices.cpp fit.cpp predict.cpp tail.cpp terminal.cpp
  report/data_charts.cpp report/plot.cpp report/report.cpp
  tables/columnar.cpp tables/csv.cpp tables/csv_layout.cpp tables/joined.cpp tables/libsvm.cpp tables/libsvm_line.cpp
  tables/pipeline.cpp tables/reader.cpp tables/text_blocks.cpp tables/writer.cpp)
target_link_libraries(logis_commands PUBLIC logis_flags logis_arrow CLI11::CLI11 nlohmann_json::nlohmann_json)

add_library(logis_main OBJECT main.cpp)
target_link_libraries(logis_main PUBLIC logis_commands)

add_executable(logis_cli)
target_link_libraries(logis_cli PRIVATE logis_main logis_commands logis)
set_target_properties(logis_cli PROPERTIES OUTPUT_NAME logis)
