#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tare::launcher {

inline constexpr size_t kMostRuns = 1'000'000;
inline constexpr size_t kMostCells = 50'000;
inline constexpr std::string_view kNativeDefault = "native-default";
inline constexpr std::string_view kWarmUp = "warm-up";

struct RuntimeSpec {
  std::string name;
  std::string kind;
  std::string mode;     // udocker's
  std::string image;    // empty for the twin image
  std::string trainer;  // its path in the image, or "bind"
  std::string program;
  std::vector<std::string> options;
  std::map<std::string, std::string> env;
  std::vector<std::string> differs;
};

struct Site {
  std::string scheduler = "slurm";
  std::string partition;
  std::string account;
  std::string qos;
  std::string constraint;
  std::vector<std::string> sbatch;  // further options, as --name or --name=value
  std::string mpi = "pmix";
  bool exclusive = true;
  int time = 0;  // seconds; 0 leaves it to the plan
  int max_parallel = 1;
};

// Each key's values, as text. A key with several is a factor.
using Factors = std::map<std::string, std::vector<std::string>>;

// Checked values, with absolute paths.
struct Study {
  std::string name;
  Factors workload;
  Factors scale{{"nodes", {"1"}}, {"ranks_per_node", {"1"}}, {"cpus_per_rank", {"1"}}};
  std::vector<RuntimeSpec> runtimes;
  int repeats = 6;
  double margin = 2;
  int seed = 1;
  int timeout = 0;  // seconds a run; 0 leaves it to the plan
  Site site;
};

struct StudyFile {
  Study study;
  std::string text;
  // "FILE:LINE" of each dotted key, and of "" for the file as a whole.
  std::map<std::string, std::string> places;

  // Throws std::invalid_argument, naming the place of `key` or else of the table around it.
  [[noreturn]] void refuse(const std::string& key, std::string_view reason) const;
};

// `workload_options` gives each key of [workload] its type: "integer", "number", "text" or "flag".
StudyFile read_study(const std::filesystem::path& path,
                     const std::map<std::string, std::string>& workload_options);

}  // namespace tare::launcher
