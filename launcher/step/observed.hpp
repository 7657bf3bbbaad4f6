#pragma once

#include "analysis/runlog/run_log.hpp"
#include "launcher/os/process.hpp"

// The step's side of tare-observe.
namespace tare::launcher {

// Writes the command that follows kThen into `folder`, and returns the words that then start its ranks. They
// get this process's PATH if `keeps_path`.
Command order_observation(const Command& words, const std::filesystem::path& folder,
                          const std::string& directory, bool keeps_path);

struct FailedRank {
  int rank;
  int status;

  [[nodiscard]] std::string describe() const;
};
// Before any that was only stopped after another had failed.
std::optional<FailedRank> failed_rank(const std::filesystem::path& folder, int ranks);

// The log of the ranks' records, with the steps that they handed over. Throws std::runtime_error.
runlog::RunLog collect_observations(const std::filesystem::path& folder, int ranks);

// Adds what tare-probe printed.
void add_probes(runlog::Summary& summary, const std::filesystem::path& output);

}  // namespace tare::launcher
