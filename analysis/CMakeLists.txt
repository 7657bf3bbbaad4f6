add_library(tare_runlog STATIC runlog/failure.cpp runlog/files.cpp runlog/hdf5_file.cpp runlog/run_log.cpp)
target_include_directories(tare_runlog SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
target_link_libraries(tare_runlog
  PUBLIC tare_options HighFive::HighFive nlohmann_json::nlohmann_json
  PRIVATE "${XXHASH_LIBRARY}")
