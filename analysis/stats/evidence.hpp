#pragma once

#include "analysis/stats/diagnostics.hpp"

// Whether the runs' own evidence shows that two arms did the same work, and what it leaves open.
namespace tare::analysis {

// The runs of one arm that went into a comparison and have a log.
struct Side {
  std::string name;
  std::vector<Sample> runs;
};

// "TITLE differs: ... under ARM, ... under BASELINE", if both sides recorded the item and differ in it.
std::optional<std::string> difference(const Side& arm, const Side& baseline, const std::string& item,
                                      std::string_view title);

// Returns those of its notes that make the row confounded.
std::vector<std::string> weigh_evidence(const Side& arm, const Side& baseline, const std::string& compare,
                                        Findings& findings);

}  // namespace tare::analysis
