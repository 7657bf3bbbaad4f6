#pragma once

#include "launcher/os/process.hpp"

// Asks the controller through the program tare-slurm, or through Slurm's commands where that was not
// built or no longer fits the site's libslurm. Throws Unreachable.
namespace tare::launcher::slurm {

struct QueuedJob {
  std::string array_id;
  std::string state;
  std::string name;
};

struct Partition {
  bool is_default = false;
  bool accepts_jobs = true;
  std::optional<int> longest_seconds;
  int fewest_nodes = 0;
  std::optional<int> most_nodes;
  std::vector<int> node_cpus;
};

// This user's jobs that have not ended.
std::vector<QueuedJob> queued_jobs();
std::map<std::string, Partition> partitions();
void cancel(const std::vector<std::string>& array_ids);

}  // namespace tare::launcher::slurm
