#include <iostream>

#include <fmt/format.h>

#include "launcher/cli/commands.hpp"
#include "launcher/rounds/drive.hpp"

namespace tare::launcher {

int cancel_command(const std::filesystem::path& results) {
  const auto jobs = cancel_study(Folder(results));
  std::cerr << (jobs.empty()
                    ? "This folder has no active job.\n"
                    : fmt::format(
                          "Cancelled: {}. Finished blocks are kept, and `tare run` goes on from them.\n",
                          describe(jobs)));
  return 0;
}

}  // namespace tare::launcher
