#include "launcher/check/other_mpi.hpp"

#include <set>

#include <fmt/format.h>

namespace tare::launcher {

void try_other_mpi(Study& study, const std::vector<RuntimeSpec>& arms,
                   const std::vector<std::string>& settings) {
  study.builtins.clear();
  study.runtimes.clear();
  for (const auto& arm : arms) {
    for (const auto& setting : settings) {
      // Slurm lists each version of PMIx beside the plain name.
      if (setting == (arm.mpi.empty() ? study.site.mpi : arm.mpi) || setting == "none" ||
          setting.starts_with("pmix_"))
        continue;
      auto& trial = study.runtimes.emplace_back(arm);
      trial.name = fmt::format("{}.{}", arm.name, setting);
      trial.mpi = setting;
    }
  }
}

std::string describe_working_mpi(const Folder& folder, const Study& study, const Progress& progress) {
  std::set<std::string> sentences;
  for (const auto& cell : progress.cells) {
    const auto logs = summaries_of(folder, cell);
    for (const auto& trial : study.runtimes) {
      const auto log = logs.find(trial.name);
      if (log == logs.end() || !log->second.provenance.contains("mpi_version")) continue;
      sentences.insert(
          fmt::format("\nThe MPI of {0} works with mpi = \"{1}\". Set that under [runtime.{0}].\n",
                      trial.name.substr(0, trial.name.rfind('.')), trial.mpi));
    }
  }
  std::string text;
  for (const auto& sentence : sentences) text += sentence;
  return text;
}

}  // namespace tare::launcher
