#pragma once

#include "analysis/runlog/probes.hpp"
#include "analysis/stats/overhead.hpp"

// Why an arm is slower: where its extra time went, and what the probes found.
namespace tare::analysis {

// Extra time in one phase, in percent of the baseline's step. Over all phases they add up to the step's.
struct PhaseShare {
  std::string phase;
  Estimate extra_pct;
};
// Empty if the runs have no phases.
std::vector<PhaseShare> split_over_phases(const Overhead& row);

// The phase that holds over half of the extra time, if it holds some beyond doubt.
std::optional<PhaseShare> blamed_phase(const std::vector<PhaseShare>& shares);

// The probes' runs with a group for each probe, named by the last label, and with times as their figures.
Grouping group_probes(const Measurements& measurements, const std::string& baseline);
const runlog::Probe& probe_of(const Group& group);

}  // namespace tare::analysis
