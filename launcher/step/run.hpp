#pragma once

#include "analysis/runlog/run_log.hpp"
#include "launcher/campaign/folder.hpp"

namespace tare::launcher {

// One run of a study, in the allocation that this process is in.
struct Run {
  // Of RESULTS/runs/CELL/BLOCK/ARM. Throws std::invalid_argument.
  explicit Run(const std::filesystem::path& path);

  Folder folder;
  Manifest manifest;
  Cell cell{};
  std::vector<Arm> arms;
  int block = 0;
  std::vector<size_t> order;
  std::string name;
  size_t arm = 0;  // for the run that warms up, the block's last
  std::string attempt;

  [[nodiscard]] bool warms_up() const;
  [[nodiscard]] const RuntimeSpec& runtime() const { return arms[arm].runtime; }
  [[nodiscard]] std::filesystem::path place() const { return folder.block({&cell, block}) / attempt; }
  [[nodiscard]] std::filesystem::path file(std::string_view extension) const {
    return place() / (name + std::string(extension));
  }
  // Its own folder, which is also its claim.
  [[nodiscard]] std::filesystem::path claim() const;
  [[nodiscard]] std::filesystem::path draft() const { return claim() / "run.h5"; }
};

// The log of a run that has ended well, checked and labelled. `launched` is in seconds of Unix time. Throws
// std::runtime_error if it was not the planned run, or has no figure.
runlog::RunLog finish_log(const Run& run, double launched);

}  // namespace tare::launcher
