#pragma once

#include <filesystem>
#include <string>

// The files through which a step and its tare-observe talk, in the run's own folder. A command goes through
// a file, since srun, mpirun and runtimes each read something into the words of their command lines.
namespace tare::launcher {

// In a script, this word follows tare-observe and comes before the command.
inline constexpr std::string_view kThen = "--then";

// Ended by null characters: the working folder, the PATH to set or nothing, and the command's words.
inline std::filesystem::path order_file(const std::filesystem::path& folder) { return folder / "order"; }

// Lines of NAME=VALUE.
inline std::filesystem::path rank_file(const std::filesystem::path& folder, int rank) {
  return folder / ("rank-" + std::to_string(rank));
}

// Where the step has made this file, the rank's command prints into it.
inline std::filesystem::path output_file(const std::filesystem::path& folder, int rank) {
  return folder / ("output-" + std::to_string(rank));
}

// What share/include/tare_steps.h and tare_steps.py write.
inline std::filesystem::path steps_file(const std::filesystem::path& folder, int rank) {
  return folder / ("steps-" + std::to_string(rank));
}

}  // namespace tare::launcher
