#pragma once

#include "launcher/os/process.hpp"

namespace tare::launcher {

// Does one run inside its allocation, unless it is done. `run` is RESULTS/runs/CELL/BLOCK/ARM. It
// publishes a log, or a failure record and then throws.
void step(const std::filesystem::path& run, const Command& command);

}  // namespace tare::launcher
