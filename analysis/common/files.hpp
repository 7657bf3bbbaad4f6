#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

// Whole files on a file system that other jobs read while this one may be killed.
namespace tare {

// Has `write` make a hidden draft beside `path`, which takes that name once it is on disk.
void publish(const std::filesystem::path& path,
             const std::function<void(const std::filesystem::path& draft)>& write);
void publish_text(const std::filesystem::path& path, std::string_view text);

std::string read_text(const std::filesystem::path& path);

// XXH3-64 in hexadecimal, as `xxhsum -H3` prints it.
std::string hash_text(std::string_view text);
std::string hash_file(const std::filesystem::path& path);

}  // namespace tare
