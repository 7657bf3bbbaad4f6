#pragma once

#include <functional>

#include "analysis/runlog/run_log.hpp"
#include "launcher/results/folder.hpp"

// A line for each run that has ended, so that watching a study opens no log. Each allocation appends to a
// file of its own. The logs stay the truth: before anything is submitted, the journal is held against them.
namespace tare::launcher {

struct RunRecord {
  enum class Outcome : char {
    done = 'D',
    failed = 'F',
    cut_off = 'C',  // by a signal
    lost = 'L',     // it was done, but has no sound log now
    aside = 'A',    // warming up or staging
  };

  std::string cell;
  int block = 0;
  std::string attempt;
  std::string arm;
  Outcome outcome = Outcome::aside;
  double seconds = 0;
  double cost = 0;  // its figure, turned so that lower is better
};

double cost_of(const runlog::Summary& summary);

// A line that cannot be written is left to the audit.
void append_to_journal(const Folder& folder, const RunRecord& record);
void read_journal(const Folder& folder, const std::function<void(const RunRecord&)>& take);
// No job may be active.
void audit_journal(const Folder& folder);

}  // namespace tare::launcher
