#include "launcher/campaign/scripts.hpp"

#include <fmt/format.h>

#include "analysis/runlog/files.hpp"
#include "launcher/runtime/twin.hpp"
#include "launcher/script/script.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

Launch launch_in_container(const Folder& folder, const Cell& cell, const RuntimeSpec& spec,
                           const Runtime& runtime) {
  std::vector<Mount> mounts{{folder.runs(), folder.runs()}};
  for (const char* key : {"data", "init"}) {
    const auto path = cell.workload.find(key);
    if (path != cell.workload.end() && path->second.starts_with('/'))
      mounts.push_back({path->second, path->second});
  }
  Launch inner{.command = {spec.trainer.empty() ? std::string(kTwinTrainer) : spec.trainer}};
  if (spec.trainer == "bind") {
    mounts.push_back({folder.twin(), std::string(kTwinMount)});
    inner = launch_mounted_twin();
  }
  auto launch = runtime.wrap(folder.images() / spec.name, mounts, inner.command);
  launch.environment.merge(inner.environment);
  return launch;
}

// What follows `tare step RUN --`. The step adds --log.
Command command_of(const Folder& folder, const Scheduler& scheduler, const Cell& cell, const Arm& arm,
                   const Runtime* runtime) {
  auto launch = runtime != nullptr ? launch_in_container(folder, cell, arm.runtime, *runtime)
                                   : Launch{.command = {folder.trainer()}};
  launch.environment.insert(arm.settings.begin(), arm.settings.end());
  Command words = scheduler.launcher(cell.shape);
  words.push_back(folder.programs() / "tare-rank");
  for (const auto& [name, value] : launch.environment) words.push_back(fmt::format("{}={}", name, value));
  words.emplace_back("--");
  for (const auto& part : {launch.command, cell.trainer_arguments()})
    words.insert(words.end(), part.begin(), part.end());
  // The first run, which only warms up, measures the kernels. All others replay its choice.
  words.push_back("--kernels=" + (folder.runs() / cell.id / "kernels.json").string());
  return words;
}

Script script_of(const Folder& folder, const Study& study, const Scheduler& scheduler, const Job& job) {
  const auto arms = arms_of(study, job.shape);
  std::vector<std::unique_ptr<Runtime>> runtimes;
  runtimes.reserve(arms.size());
  for (const auto& arm : arms) runtimes.push_back(make_runtime(arm.runtime));

  Script script{.study = study.name,
                .results = folder.root(),
                .directives = scheduler.directives(job),
                .task = scheduler.task_expression()};
  for (const auto& allocation : job.allocations) {
    auto& blocks = script.allocations.emplace_back();
    for (const Block& block : allocation.blocks) {
      blocks.push_back({.title = fmt::format("block {} of {}", block.number, block.cell->describe(study))});
      const auto add_run = [&](std::string_view name, size_t arm) {
        auto words = command_of(folder, scheduler, *block.cell, arms[arm], runtimes[arm].get());
        words.insert(words.begin(), {"tare", "step", folder.block(block) / name, "--"});
        blocks.back().runs.push_back(std::move(words));
      };
      const auto order = block_order(arms.size(), block.number, study.seed, block.cell->id);
      add_run(kWarmUp, order.back());  // so that no measured run follows one of its own arm
      for (const size_t arm : order) add_run(arms[arm].name, arm);
    }
  }
  return script;
}

}  // namespace

std::vector<Submission> write_scripts(const Folder& folder, const Study& study, const Scheduler& scheduler,
                                      const std::vector<Job>& jobs) {
  fs::create_directories(folder.scripts());
  for (const auto& old : fs::directory_iterator(folder.scripts())) {
    if (old.path().filename().string().starts_with("nodes") && old.path().extension() == ".sbatch")
      fs::remove(old);
  }
  std::vector<Submission> submissions;
  for (const Job& job : jobs) {
    const auto path = folder.scripts() / (job.name + ".sbatch");
    runlog::publish_text(path, render(script_of(folder, study, scheduler, job)));
    submissions.push_back({path, job.allocations.size()});
  }
  return submissions;
}

}  // namespace tare::launcher
