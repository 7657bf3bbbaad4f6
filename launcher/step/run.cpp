#include "launcher/step/run.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "analysis/runlog/failure.hpp"
#include "launcher/scheduler/scheduler.hpp"

namespace tare::launcher {

namespace fs = std::filesystem;

Run::Run(const fs::path& path)
    : folder(path.parent_path().parent_path().parent_path().parent_path()),
      manifest(read_manifest(folder)),
      name(path.filename()) {
  const Study& study = manifest.study;
  const auto number = path.parent_path().filename().string();
  std::from_chars(number.data(), number.data() + number.size(), block);
  if (auto found = find_cell(study, path.parent_path().parent_path().filename().string());
      found && block >= 1 && block <= manifest.blocks_of(*found)) {
    cell = std::move(*found);
    arms = arms_of(study, cell.shape);
    order = block_order(arms.size(), block, study.seed, cell.id);
    arm = warms_up() ? order.back() : std::ranges::find(arms, name, &Arm::name) - arms.begin();
  }
  if (arm >= arms.size())
    throw std::invalid_argument(fmt::format("{} is not a run of the study in its folder", path.string()));
  attempt = make_scheduler(study, folder.output())->attempt();
}

bool Run::warms_up() const { return name == runlog::kWarmUp; }

fs::path Run::working_folder() const { return manifest.study.home(); }

fs::path Run::claim() const { return place() / fmt::format(".{}{}", name, runlog::kClaimExtension); }

}  // namespace tare::launcher
