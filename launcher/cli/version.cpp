#include <fmt/format.h>

#include "commit.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/os/installation.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {

std::string version_text() {
  const auto trainer = find_program(sibling_program("tare-train"));
  return fmt::format(
      "tare {}, commit {}\n{}\nSlurm: through {}", TARE_VERSION, kCommit,
      trainer ? analysis::trim(run({{*trainer, "--version"}}).output) : "tare-train is missing",
      find_program(sibling_program("tare-slurm")) ? "libslurm" : "its commands");
}

}  // namespace tare::launcher
