#pragma once

#include <filesystem>
#include <string>

namespace tare::runlog {

// What a run leaves in place of its log.
struct Failure {
  std::string reason;
  std::string output;  // its first and last lines
};

inline constexpr std::string_view kFailureExtension = ".failed";

void write_failure(const std::filesystem::path& path, const Failure& failure);
Failure read_failure(const std::filesystem::path& path);

}  // namespace tare::runlog
