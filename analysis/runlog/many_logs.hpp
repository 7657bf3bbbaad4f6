#pragma once

#include <functional>
#include <span>

#include "analysis/runlog/run_log.hpp"

namespace tare::runlog {

struct Reading {
  Summary summary;
  std::string error;  // why the file is not a sound run log
};

using Reader = std::function<Summary(const std::filesystem::path&)>;

// How many processes or threads should read this many files.
size_t workers_for(size_t files);

// Reads in worker processes: HDF5 serves one thread at a time, and a damaged file can crash it. Such a file
// gets an error like any other.
std::vector<Reading> read_apart(std::span<const std::filesystem::path> files, const Reader& reader);
// So does one that sends HDF5 round in circles.
std::vector<Reading> read_summaries(std::span<const std::filesystem::path> files);

}  // namespace tare::runlog
