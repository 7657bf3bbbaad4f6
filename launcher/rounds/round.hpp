#pragma once

#include "launcher/results/progress.hpp"
#include "launcher/scheduler/scheduler.hpp"

namespace tare::launcher {

// The blocks that are due now, with their scripts: those of the first wave, those that it calls for, and
// those that failed and have tries left. The caller holds the folder's lock, and no job is active.
class Round {
 public:
  explicit Round(Folder folder);

  [[nodiscard]] bool is_empty() const { return jobs_.empty(); }
  // Its runs, allocations and node-hours.
  [[nodiscard]] std::string describe() const;
  // As many allocations as the queue takes, leaving room for `reserved` further jobs.
  void submit(size_t reserved);

 private:
  struct Ledger {
    std::map<std::string, int> tries;  // by block
    size_t queued_tasks = 0;           // the most that the queue was found to take
  };

  std::vector<std::string> decide_second_wave();
  void write_roster(std::vector<std::string> remarks) const;
  void plan();

  Folder folder_;
  Manifest manifest_;
  Progress progress_;
  Ledger ledger_;
  bool is_guess_ = false;  // nothing tells how long some cell's command takes
  std::vector<Job> jobs_;
  std::vector<Submission> submissions_;
};

}  // namespace tare::launcher
