#pragma once

#include "launcher/os/process.hpp"

namespace tare::launcher {

struct Script {
  struct Block {
    std::string title;
    std::vector<Command> runs;
  };

  std::string study;
  std::string results;
  std::vector<std::string> directives;
  std::string task;  // the shell expression that selects an allocation
  std::vector<std::vector<Block>> allocations;
};

// Fills in templates/job.sbatch.
std::string render(const Script& script);

}  // namespace tare::launcher
