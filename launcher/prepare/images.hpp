#pragma once

#include "launcher/results/folder.hpp"

namespace tare::launcher {

// Makes each runtime's container in the results folder, unless it is there. Any number of processes
// may do so at once, and any may be killed. Those that copy a GPU driver wait for a compute node.
void prepare_images(const Folder& folder, const Manifest& manifest, bool on_compute_node);

// The folder of a runtime's container. It may hold kDriverVersion.
std::filesystem::path container_home(const Folder& folder, const RuntimeSpec& spec);

}  // namespace tare::launcher
