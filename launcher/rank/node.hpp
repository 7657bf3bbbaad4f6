#pragma once

#include <filesystem>
#include <string>

#include "analysis/common/environment.hpp"

// What a script cannot know, since it differs from node to node. Small programs link this, so it needs no
// library.
namespace tare::launcher {

// tare-rank repeats a word that holds this once for each folder that the container must share with its node.
inline constexpr std::string_view kEachScratchFolder = "@scratch@";
// These stand for the allocation's folder on the node's own disk, and for the version of its GPU driver.
inline constexpr std::string_view kStagedFolder = "/@staged@";
inline constexpr std::string_view kDriverVersion = "@driver@";

// This option tells tare-rank that it runs inside the container.
inline constexpr std::string_view kInside = "--inside";

// In the root folder that this variable names, tare-rank makes the mount point of each --volume and --bind.
inline constexpr const char* kMountPointsVariable = "TARE_MOUNT_POINTS_IN";
// A script sets this one to the CPUs that each rank is to be bound to.
inline constexpr const char* kBindVariable = "TARE_BIND_CPUS";
// The step sets these for its ranks.
inline constexpr const char* kAllocationVariable = "TARE_ALLOCATION";
inline constexpr const char* kScratchVariable = "TARE_SCRATCH";
inline constexpr const char* kHostsVariable = "TARE_HOSTS";
inline constexpr const char* kPortVariable = "TARE_PORT";
inline constexpr const char* kRanksPerNodeVariable = "TARE_RANKS_PER_NODE";
// tare-rank sets these.
inline constexpr const char* kRankVariable = "TARE_RANK";
inline constexpr const char* kStagedVariable = "TARE_STAGED";

std::string replaced(std::string text, std::string_view marker, std::string_view value);

std::filesystem::path staged_folder();
// Replaces kStagedFolder and kDriverVersion.
std::string on_this_node(std::string text);

}  // namespace tare::launcher
