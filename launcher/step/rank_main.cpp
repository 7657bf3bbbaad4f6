// tare-rank [NAME=VALUE]... -- PROGRAM [ARGUMENT]...
//
// The first thing that each rank runs, in every arm. It does what can only be done once srun has set
// the rank's environment, then becomes PROGRAM, with all descriptors left open for MPI. It is a
// program apart so that it adds no libraries to a run's start-up.

#include <algorithm>
#include <cstring>
#include <iostream>
#include <set>

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/runtime/runtime.hpp"

namespace {

// A job's own temporary folders, through which its ranks meet. A container must share them.
std::set<std::string> scratch_folders() {
  std::set<std::string> folders{"/tmp"};
  for (const char* name : {"TMPDIR", "PMIX_SERVER_TMPDIR", "OMPI_MCA_orte_tmpdir_base",
                           "OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory"}) {
    const char* folder = std::getenv(name);
    if (folder == nullptr || *folder != '/' || access(folder, X_OK) != 0) continue;
    const std::string_view path = folder;
    if (!path.starts_with("/tmp/") && !path.starts_with("/dev/shm")) folders.emplace(path);
  }
  return folders;
}

void expand_scratch(std::vector<std::string>& words) {
  using tare::launcher::kScratchPlaceholder;
  const auto place =
      std::ranges::find_if(words, [](const auto& word) { return word.ends_with(kScratchPlaceholder); });
  if (place == words.end()) return;
  const auto option = place->substr(0, place->size() - kScratchPlaceholder.size() + 1);
  auto next = words.erase(place);
  for (const auto& folder : scratch_folders()) next = words.insert(next, option + folder) + 1;
}

// PRoot makes those that are missing and removes them when it ends, from under the ranks that share
// its container and are still running.
void make_mount_points(const std::vector<std::string>& words) {
  namespace fs = std::filesystem;
  constexpr std::string_view kOption = "--volume=";
  const char* root = std::getenv(tare::launcher::kMountPointsVariable);
  for (const auto& word : words) {
    if (root == nullptr || !word.starts_with(kOption)) continue;
    const auto mount = word.substr(kOption.size());
    const auto point = root / fs::path(mount.substr(mount.find(':') + 1)).relative_path();
    std::error_code left_to_the_runtime;
    const bool is_folder = fs::is_directory(mount.substr(0, mount.find(':')), left_to_the_runtime);
    fs::create_directories(is_folder ? point : point.parent_path(), left_to_the_runtime);
    if (!is_folder) mknod(point.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  }
}

// Slurm passes on the login node's soft limit, which is often too small for RDMA.
void raise_locked_memory_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  char** const end = argv + argc;
  char** const divider = std::find(argv + 1, end, std::string_view("--"));
  if (end - divider < 2) {
    std::cerr << "usage: tare-rank [NAME=VALUE]... -- PROGRAM [ARGUMENT]...\n";
    return 2;
  }
  std::for_each(argv + 1, divider, putenv);
  raise_locked_memory_limit();
  // Runtimes mount the working folder, which could hide an image's files behind the host's.
  std::ignore = chdir("/");

  std::vector<std::string> words(divider + 1, end);
  expand_scratch(words);
  make_mount_points(words);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  std::cerr << "tare-rank: cannot start " << words[0] << ": " << std::strerror(errno) << '\n';
  return 127;
}
