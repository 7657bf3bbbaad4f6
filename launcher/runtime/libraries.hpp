#pragma once

#include "launcher/os/process.hpp"

// The files that a program loads on this machine.
namespace tare::launcher {

// By the names that they are asked for.
using Libraries = std::map<std::string, std::filesystem::path>;
inline constexpr const char* kLoaderName = "ld.so";

// Of a program or a library, and of those of `plugins` that are libraries. Empty for any other file.
Libraries libraries_of(const std::filesystem::path& program,
                       const std::vector<std::filesystem::path>& plugins = {});

// What Open MPI and the libraries below it open at run time: plugins, messages and settings.
std::vector<std::filesystem::path> mpi_files(const std::filesystem::path& program);

// What cuDNN, cuBLAS, NCCL and the C library open at run time, for a program with these libraries.
std::vector<std::filesystem::path> late_libraries(const Libraries& libraries);

// These belong to the node's GPU driver, and a runtime brings them in.
bool is_driver_library(std::string_view name);

}  // namespace tare::launcher
