#pragma once

#include <span>

#include "analysis/runlog/shared_labels.hpp"

// Reads the tens of thousands of logs of a report. Nothing is kept between reports, so nothing can go stale.
namespace tare::runlog {

struct SharedReading {
  Summary summary;  // without its provenance
  SharedLabels provenance;
  std::string error;  // why the file is not a sound run log
};

// Gives what read_summaries gives, which it calls for the files that are not as tare writes them.
std::vector<SharedReading> read_for_report(std::span<const std::filesystem::path> files);

}  // namespace tare::runlog
