#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// Tar archives, compressed or not. Errors are std::runtime_error.
namespace tare::launcher {

// Without a leading "./".
std::vector<std::string> members_of(const std::filesystem::path& archive);

// The members that `wanted` accepts, but for devices. None gets outside `folder`, and all stay removable.
void extract(const std::filesystem::path& archive, const std::filesystem::path& folder,
             const std::function<bool(const std::string&)>& wanted = {});

// What is below `folder`, without owners. With gzip if `compressed`.
void make_archive(const std::filesystem::path& folder, const std::filesystem::path& archive, bool compressed);

}  // namespace tare::launcher
