#pragma once

#include "launcher/results/progress.hpp"
#include "launcher/scheduler/scheduler.hpp"

// A study at one moment, for people and for scripts. Its overheads are provisional: looking
// often, and stopping at will, voids their intervals.
namespace tare::launcher {

struct Status {
  Manifest manifest;
  std::optional<std::vector<ActiveJob>> jobs;  // nothing if the scheduler gave no answer
  std::string queue;                           // the same in words
  Progress progress;

  [[nodiscard]] bool is_active() const { return !jobs || !jobs->empty(); }
};

Status status_of(const Folder& folder, const Scheduler& scheduler);

// In percent, by arm.
std::map<std::string, double> overheads_so_far(const CellProgress& cell, const Study& study);
std::map<std::string, int, std::greater<>> count_states(const std::vector<ActiveJob>& jobs);

std::string status_text(const Status& status);
std::string status_json(const Status& status);

// "2 RUNNING, 1 PENDING".
std::string describe(const std::vector<ActiveJob>& jobs);
// The latest failure of unfinished blocks for each arm and reason, with the end of its output.
std::string describe_failures(const Progress& progress);

}  // namespace tare::launcher
