#pragma once

#include <filesystem>
#include <string>

// A file, or a folder with all below it.
namespace tare::launcher {

// Caches go by a file's time of change. Without it, Python would compile its modules anew in every run.
void copy_time(const std::filesystem::path& from, const std::filesystem::path& to);

// Links stay links.
void copy_tree(const std::filesystem::path& from, const std::filesystem::path& to);
// The same, but with hard links where the file system has them. For files that nobody changes in place.
void link_tree(const std::filesystem::path& from, const std::filesystem::path& to);

// Also removes folders that a program has made read-only. What cannot be removed stays.
void remove_tree(const std::filesystem::path& root);

// Whether the path is the folder or lies in it, going by the names alone.
inline bool is_below(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const auto way = path.lexically_relative(folder);
  return !way.empty() && *way.begin() != "..";
}

// Of names and contents.
std::string hash_tree(const std::filesystem::path& root);

// A fresh folder that is removed afterwards.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tare::launcher
