#pragma once

#include <vector>

namespace tare::launcher {

struct Cpu {
  int number;
  int package;
  int core;
};

// The CPUs of one rank, of those that all ranks of its node may use. Ranks get whole cores where there are
// enough, and neighbours. The slot follows from the global rank, so that nodes which share a machine differ.
std::vector<int> choose_cpus(std::vector<Cpu> allowed, int rank, int ranks_per_node, int cpus_per_rank);

// Applies that to this process. A second call below the first, as inside a container, keeps its choice.
void bind_rank(int rank, int ranks_per_node, int cpus_per_rank);

}  // namespace tare::launcher
