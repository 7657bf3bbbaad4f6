#pragma once

#include "launcher/campaign/folder.hpp"

namespace tare::launcher {

// Makes each runtime's container in the results folder, unless it is there. Any number of processes
// may do so at once, and any may be killed.
void prepare_images(const Folder& folder, const Manifest& manifest);

inline bool uses_twin(const RuntimeSpec& runtime) {
  return runtime.kind != "native" && (runtime.image.empty() || runtime.trainer == "bind");
}

}  // namespace tare::launcher
