#pragma once

#include <span>

#include "analysis/runlog/shared_labels.hpp"

// Reads the tens of thousands of logs of a report. HDF5 takes long to open a file, so the summaries of each
// large results folder are kept in the user's cache folder.
namespace tare::runlog {

struct SharedReading {
  Summary summary;  // without its provenance
  SharedLabels provenance;
  std::string error;  // why the file is not a sound run log
};

// Gives what read_summaries gives, which it calls for each file that has been touched in any way since it was
// last read.
std::vector<SharedReading> read_for_report(std::span<const std::filesystem::path> files);

}  // namespace tare::runlog
