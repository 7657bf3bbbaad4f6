#pragma once

#include "analysis/runlog/run_log.hpp"

// What this process can see of where it runs. No variable is recorded that is not named here.
namespace tare::runlog {

// The CPUs of the affinity mask.
std::vector<int> allowed_cpus();

// The runtime around this process, or "native".
std::string container();

// Host, processor, affinity, transport and container. Call it after MPI has been used.
Labels observe_rank();

// Of each library that is loaded, by file name.
Labels hash_libraries();
std::string hash_program();

}  // namespace tare::runlog
