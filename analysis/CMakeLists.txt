add_library(tare_runlog STATIC
  runlog/failure.cpp runlog/figures.cpp runlog/files.cpp runlog/hdf5_file.cpp runlog/many_logs.cpp
  runlog/provenance.cpp runlog/roster.cpp runlog/run_log.cpp)
target_include_directories(tare_runlog SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
target_link_libraries(tare_runlog
  PUBLIC tare_options HighFive::HighFive nlohmann_json::nlohmann_json
  PRIVATE Boost::serialization "${XXHASH_LIBRARY}")

add_library(tare_analysis STATIC
  report/analysis.cpp report/report.cpp report/reshape.cpp report/table.cpp
  report/figures/axes.cpp report/figures/canvas.cpp report/figures/charts.cpp report/figures/figures.cpp
  report/formats/data.cpp report/formats/html.cpp report/formats/latex.cpp report/formats/sheet.cpp
  report/formats/text.cpp
  report/tables/advice.cpp report/tables/answer.cpp report/tables/arms.cpp report/tables/causes.cpp
  report/tables/comparisons.cpp report/tables/methods.cpp report/tables/records.cpp report/tables/tables.cpp
  sources/collector.cpp sources/csv_records.cpp sources/decimal_mark.cpp sources/hyperfine.cpp sources/load.cpp
  sources/path_pattern.cpp sources/run_logs.cpp sources/table.cpp sources/tf_cnn_benchmarks.cpp
  stats/arms.cpp stats/causes.cpp stats/diagnostics.cpp stats/inference.cpp stats/overhead.cpp stats/scaling.cpp
  text.cpp)
target_include_directories(tare_analysis SYSTEM PRIVATE "${CAIRO_INCLUDE_DIR}")
target_link_libraries(tare_analysis PUBLIC tare_runlog PRIVATE Boost::headers pantor::inja "${CAIRO_LIBRARY}")
tare_embed_template(tare_analysis report.html kReportHtml)
