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
  scheduler->cancel(jobs);
  // Briefly waits for them to go, so that the next command finds none.
  for (Seconds pause(0.1); pause < Seconds(10) && !scheduler->active_jobs().empty(); pause *= 1.5) pause_for(pause);
  std::cerr << fmt::format("Cancelled: {}. Finished blocks are kept, and `tare run` goes on from them.\n", describe(jobs));
  return 0;
}

}  // namespace tare::launcher
