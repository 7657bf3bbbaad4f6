#pragma once

#include "launcher/campaign/folder.hpp"
#include "launcher/scheduler/scheduler.hpp"

namespace tare::launcher {

// Replaces the folder's scripts with one for each job.
std::vector<Submission> write_scripts(const Folder& folder, const Study& study, const Scheduler& scheduler,
                                      const std::vector<Job>& jobs);

}  // namespace tare::launcher
