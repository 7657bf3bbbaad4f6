#pragma once

#include "analysis/runlog/run_log.hpp"

// What this process can see of where it runs. No variable is recorded that is not named here.
namespace tare::runlog {

// The CPUs of the affinity mask.
std::vector<int> allowed_cpus();

// The runtime around this process, or "native".
std::string container();

// Outside the container, tare-rank puts the identity of the root folder into this variable. A rank that finds
// the same root is not in a container, whatever its runtime claims.
inline constexpr const char* kHostRootVariable = "TARE_HOST_ROOT";
std::string root_identity();

// This process's item kChannels of transport.hpp. Call it after MPI has been used.
std::string own_channels();

// Host, processor, affinity and container.
Labels observe_rank();

// Of each library that is loaded, by file name.
Labels hash_libraries();
std::string hash_program();

}  // namespace tare::runlog
