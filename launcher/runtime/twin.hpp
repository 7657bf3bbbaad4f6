#pragma once

#include "launcher/runtime/runtime.hpp"

// The twin image: the host's own trainer with the libraries and plugins that it loads, so that the
// runtime is all that differs from a native run. Making it takes neither root nor a registry.
namespace tare::launcher {

inline constexpr std::string_view kTwinTrainer = "/opt/tare/bin/tare-train";

// Fills the empty folder `root`.
void assemble_twin(const std::filesystem::path& trainer, const std::filesystem::path& root);

// What a trainer inside the twin reports as its "twin".
std::string twin_identity(const std::filesystem::path& root);

// Runs the trainer of a twin that is mounted at kTwinMount inside another image, on the twin's own
// loader and libraries.
inline constexpr std::string_view kTwinMount = "/tare-host";
Launch launch_mounted_twin();

// Of the names and contents of a file, or of all below a folder.
std::string hash_tree(const std::filesystem::path& root);

}  // namespace tare::launcher
