// Whether the arms of a comparison computed the same thing, and printed their figures in the same unit.
#pragma once

#include "analysis/stats/diagnostics.hpp"

namespace tare::analysis {

// Such as "energy is -4.5 under udocker, and its reference is -4.7". Nothing if it has none, or agrees with
// it.
std::optional<std::string> missed_reference(const runlog::Result& result, const std::string& arm);

// A note, if the number that a pattern took was followed by one unit in some runs and by another in others.
std::optional<std::string> switched_units(const Arm& arm, const Arm& other);

// A run is held against its references, and against the baseline's run of the same cell and block.
void compare_results(const Arm& arm, const Arm& baseline, Findings& findings);

}  // namespace tare::analysis
