#pragma once

#include "launcher/os/process.hpp"

namespace tare::launcher {

struct Script {
  struct Block {
    std::string title;
    std::vector<std::string> runs;  // each a shell_line
  };

  std::string study;
  std::string results;
  std::vector<std::string> directives;
  std::string task;  // the shell expression that selects an allocation
  std::vector<std::vector<Block>> allocations;
  std::vector<std::string> modules;
  bool stages = false;
  std::string own_template;
};

// Paths in the results folder go through the script's variable, which keeps lines short.
std::string shell_line(const Command& command, const std::string& results);

// Fills in templates/job.sbatch, or the site's own.
std::string render(const Script& script);

}  // namespace tare::launcher
