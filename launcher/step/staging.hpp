#pragma once

#include "launcher/results/folder.hpp"
#include "launcher/scheduler/scheduler.hpp"

// Copies of data and containers on the nodes' own disks. A keeper on each node makes them and stays, asleep,
// to remove them: once Slurm has begun to end a job, nothing new can be started in it.
namespace tare::launcher {

// In a step. Starts the keepers, unless the allocation has the cell's copies. Returns the seconds that they
// took to make, or nothing if the cell stages nothing.
std::optional<double> stage(const Folder& folder, const Study& study, const Cell& cell,
                            const Scheduler& scheduler, const Environment& environment);

// The keeper.
void keep_staged(const Folder& folder, const std::string& cell);

// At the end of a script.
void release_staged(const Folder& folder);

}  // namespace tare::launcher
