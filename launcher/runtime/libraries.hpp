#pragma once

#include "launcher/os/process.hpp"
#include "launcher/rank/observation.hpp"

// The files that a program loads on this machine.
namespace tare::launcher {

// By the names that they are asked for.
using Libraries = std::map<std::string, std::filesystem::path>;
inline constexpr const char* kLoaderName = "ld.so";

// Of a program or a library, and of those of `plugins` that are libraries. Empty for any other file.
Libraries libraries_of(const std::filesystem::path& program,
                       const std::vector<std::filesystem::path>& plugins = {});

// The folders of the libraries in the loader's cache, with colons between them.
const std::string& cached_library_folders();

// Runs the command here, and gives what it read. The user's private files are not among them.
std::vector<Sighting> files_used_by(const Command& command);
// Those of them that the loader does not bring in for the program, with the plugins and messages that lie
// beside them.
std::vector<std::filesystem::path> opened_late(const std::filesystem::path& program,
                                               const std::vector<Sighting>& used);

// What cuDNN, cuBLAS and NCCL open at run time. No run can show that on a machine without a GPU.
std::vector<std::filesystem::path> late_gpu_libraries(const Libraries& libraries);

// These belong to the node's GPU driver, and a runtime brings them in.
bool is_driver_library(std::string_view name);

}  // namespace tare::launcher
