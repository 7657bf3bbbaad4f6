#pragma once

#include "launcher/campaign/progress.hpp"
#include "launcher/scheduler/scheduler.hpp"

namespace tare::launcher {

// Shows progress and the time left on stderr, until no job is active or the user interrupts.
void watch(const Scheduler& scheduler, Progress& progress, const Estimates& estimates);

// Waits briefly for them to go, so that the next command finds none.
void cancel(const Scheduler& scheduler, const std::vector<ActiveJob>& jobs);

// "2 RUNNING, 1 PENDING".
std::string describe(const std::vector<ActiveJob>& jobs);

}  // namespace tare::launcher
