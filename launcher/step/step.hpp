#pragma once

#include "analysis/runlog/run_log.hpp"
#include "launcher/os/process.hpp"

namespace tare::launcher {

// Does one run inside its allocation, unless it is done. `run` is RESULTS/runs/CELL/BLOCK/ARM. It
// publishes a log, or a failure record and then throws.
void step(const std::filesystem::path& run, const Command& command);

// What a run's log must show.
struct Expectation {
  int ranks;
  int hosts;
  std::string container;
  std::string twin;  // empty unless the image is the study's twin
};

// Throws std::runtime_error if the run was not the planned one.
void verify(const runlog::RunLog& log, const Expectation& expected);

}  // namespace tare::launcher
