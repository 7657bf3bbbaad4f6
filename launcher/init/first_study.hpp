#pragma once

#include <string>

namespace tare::launcher {

// The text of a study file that fits the runtimes, modules and partitions found here. `starter` is a
// starter's own study, or empty for the trainer's. An empty `partition` takes the default one.
std::string first_study(const std::string& starter, const std::string& partition);

}  // namespace tare::launcher
