#include <iostream>

#include <fmt/format.h>

#include "launcher/campaign/watch.hpp"
#include "launcher/cli/commands.hpp"

namespace tare::launcher {

int cancel_command(const std::filesystem::path& results) {
  const Folder folder(results);
  const auto scheduler = make_scheduler(read_manifest(folder).study, folder.output());
  const auto jobs = scheduler->active_jobs();
  if (jobs.empty()) {
    std::cerr << "This folder has no active job.\n";
    return 0;
  }
  cancel(*scheduler, jobs);
  std::cerr << fmt::format("Cancelled: {}. Finished blocks are kept, and `tare run` goes on from them.\n",
                           describe(jobs));
  return 0;
}

}  // namespace tare::launcher
