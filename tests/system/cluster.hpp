#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tests/support/support.hpp"

namespace tare::test {

// A fixture for studies on the cluster that share/test-cluster has started around this program.
struct Cluster : Scratch {
  Cluster() {
    if (launcher::variable("SLURM_CONF").find("/tare-cluster.") == std::string::npos) {
      skip("these tests submit jobs, and so run only under share/test-cluster");
    }
  }

  // A quick workload, then `rest`.
  [[nodiscard]] fs::path study(std::string_view rest, int repeats = 1,
                               std::string_view workload = "steps = 3") const {
    return write("study.toml",
                 fmt::format("[workload]\nbatch_size = 8\nwarmup = 1\n{}\n[design]\nrepeats = {}\n{}\n",
                             workload, repeats, rest));
  }

  [[nodiscard]] Outcome run(const fs::path& file, const launcher::Environment& more = {}) const {
    return tare({"run", file, "-o", results}, more);
  }

  [[nodiscard]] std::vector<fs::path> logs() const { return files_below(results / "runs", ".h5"); }
  static bool queue_is_empty() { return launcher::output_of({{"squeue", "--noheader"}}).empty(); }

  // Puts the scratch folder's programs before the real ones.
  [[nodiscard]] launcher::Environment with_own_programs() const {
    return {{"PATH", fmt::format("{}:{}", (folder / "bin").string(), launcher::variable("PATH"))}};
  }

  fs::path results = folder / "results";
};

inline std::string fashion_mnist() {
  const auto folder = launcher::variable("FASHION_MNIST");
  return folder.empty() ? "/usr/share/datasets/fashion-mnist" : folder;
}

}  // namespace tare::test
