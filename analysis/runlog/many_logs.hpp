#pragma once

#include <span>

#include "analysis/runlog/run_log.hpp"

namespace tare::runlog {

struct Reading {
  Summary summary;
  std::string error;  // why the file is not a sound run log
};

// Reads in worker processes: HDF5 serves one thread at a time, and a damaged file can crash it or
// send it round in circles. Such a file gets an error like any other.
std::vector<Reading> read_summaries(std::span<const std::filesystem::path> files);

}  // namespace tare::runlog
